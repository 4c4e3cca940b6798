import type { ResponseRow } from "../../../src/protocol/console.ts";
import { Filters } from "../components/filters.tsx";
import { RepairCount, Status, Time } from "../components/labels.tsx";
import { type Column, List } from "../components/list.tsx";
import { Empty } from "../components/loaded.tsx";
import { Page } from "../components/page.tsx";
import { count, duration } from "../format.ts";
import { linkTo, type Query } from "../route.ts";

const COLUMNS: Column<ResponseRow>[] = [
  {
    name: "Status",
    show: ({ status, report }) => (
      <>
        <Status status={status} /> <RepairCount repairs={report?.repairs} />
      </>
    ),
  },
  { name: "Last input", kind: "wide", show: ({ preview }) => preview },
  { name: "Model", show: ({ model }) => model },
  {
    name: "Tokens",
    kind: "number",
    show: ({ usage }) => usage && `${count(usage.input_tokens)} → ${count(usage.output_tokens)}`,
  },
  { name: "Took", kind: "number", show: ({ report }) => report && duration(report.total_ms) },
  { name: "Created", kind: "number", show: ({ created_at }) => <Time seconds={created_at} /> },
];

export function Responses({ query }: { query: Query }) {
  const whenEmpty = (
    <Empty title="No responses yet">
      Point a client at this server, or try the <a href={linkTo("playground")}>playground</a>. Turns
      with <code>store: false</code>, such as Codex's, are not kept, but can be{" "}
      <a href={linkTo("traces")}>traced</a>.
    </Empty>
  );

  return (
    <Page title="Responses" controls={<Filters view="responses" query={query} />}>
      <List view="responses" query={query} columns={COLUMNS} whenEmpty={whenEmpty} />
    </Page>
  );
}
