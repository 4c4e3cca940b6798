import type { Session, TraceRow } from "../../../src/protocol/console.ts";
import { RepairCount, Status, Time } from "../components/labels.tsx";
import { type Column, List } from "../components/list.tsx";
import { Empty } from "../components/loaded.tsx";
import { Page } from "../components/page.tsx";
import { size } from "../format.ts";
import type { Query } from "../route.ts";

const COLUMNS: Column<TraceRow>[] = [
  {
    name: "Status",
    show: ({ status, repairs }) => (
      <>
        <Status status={status} /> <RepairCount repairs={repairs} />
      </>
    ),
  },
  { name: "Problem", kind: "wide", show: ({ error, repairs }) => error ?? repairs.join(", ") },
  { name: "Model", show: ({ model }) => model },
  { name: "Size", kind: "number", show: ({ bytes }) => size(bytes) },
  { name: "Ended", kind: "number", show: ({ created_at }) => <Time seconds={created_at} /> },
];

export function Traces({ query, session }: { query: Query; session: Session }) {
  const whenEmpty =
    session.traces === "off" ? (
      <Empty title="Tracing is off">
        A trace records both sides of a turn. Start Callsign with <code>--traces problems</code> for
        the turns with a repair or a failure, or with <code>--traces all</code>.
      </Empty>
    ) : (
      <Empty title="No traces yet">
        {session.traces === "all" ? "Every turn" : "Each turn with a repair or a failure"} leaves
        one. Turns with <code>store: false</code> do so only with <code>--traces-unstored</code>.
      </Empty>
    );

  return (
    <Page title="Traces">
      <List
        view="traces"
        query={{ before: query.before }}
        columns={COLUMNS}
        whenEmpty={whenEmpty}
      />
    </Page>
  );
}
