import type { ConversationRow } from "../../../src/protocol/console.ts";
import { Filters } from "../components/filters.tsx";
import { Status, Time } from "../components/labels.tsx";
import { type Column, List } from "../components/list.tsx";
import { Empty } from "../components/loaded.tsx";
import { Page } from "../components/page.tsx";
import type { Query } from "../route.ts";

const COLUMNS: Column<ConversationRow>[] = [
  { name: "Last turn", show: ({ latest }) => latest && <Status status={latest.status} /> },
  { name: "Begins with", kind: "wide", show: ({ preview }) => preview },
  { name: "Model", show: ({ latest }) => latest?.model },
  { name: "Created", kind: "number", show: ({ created_at }) => <Time seconds={created_at} /> },
  { name: "Active", kind: "number", show: ({ updated_at }) => <Time seconds={updated_at} /> },
];

export function Conversations({ query }: { query: Query }) {
  const whenEmpty = (
    <Empty title="No conversations yet">
      Clients make them with <code>POST /v1/conversations</code>. Turns that are chained by{" "}
      <code>previous_response_id</code> are under Responses.
    </Empty>
  );

  return (
    <Page title="Conversations" controls={<Filters view="conversations" query={query} />}>
      <List view="conversations" query={query} columns={COLUMNS} whenEmpty={whenEmpty} />
    </Page>
  );
}
