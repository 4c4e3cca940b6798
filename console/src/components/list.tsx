import type { ComponentChildren } from "preact";
import type { Listing } from "../../../src/protocol/console.ts";
import { shortId } from "../format.ts";
import { linkTo, pathTo, type Query } from "../route.ts";
import { useLoad } from "../use-load.ts";
import { Empty, Loaded } from "./loaded.tsx";

export interface Column<Row> {
  name: string;
  kind?: "wide" | "number";
  show(row: Row): ComponentChildren;
}

interface ListProps<Row> {
  view: string;
  query: Query;
  columns: Column<Row>[];
  whenEmpty: ComponentChildren;
}

/** One page of a view's rows, newest first, each with a link to its own page. */
export function List<Row extends { id: string }>({
  view,
  query,
  columns,
  whenEmpty,
}: ListProps<Row>) {
  const { before, status, model } = query;
  const load = useLoad<Listing<Row>>(`api/${pathTo(view, "", { before, status, model })}`);
  const nothing =
    status || model ? (
      <Empty title="Nothing matches these filters">
        <a href={linkTo(view)}>Show everything</a>
      </Empty>
    ) : (
      whenEmpty
    );

  return (
    <>
      <Loaded load={load}>
        {({ rows }) =>
          rows.length > 0 ? <Table view={view} rows={rows} columns={columns} /> : nothing
        }
      </Loaded>
      <nav class="pager" aria-label="Pages">
        {before && <a href={linkTo(view, "", { status, model })}>← Newest</a>}
        {!before && load.data && (
          <button type="button" onClick={load.reload}>
            Refresh
          </button>
        )}
        {load.data?.next && (
          <a href={linkTo(view, "", { status, model, before: load.data.next })}>Older →</a>
        )}
      </nav>
    </>
  );
}

interface TableProps<Row> extends Pick<ListProps<Row>, "view" | "columns"> {
  rows: Row[];
}

function Table<Row extends { id: string }>({ view, rows, columns }: TableProps<Row>) {
  return (
    <table class="list">
      <thead>
        <tr>
          <th>Id</th>
          {columns.map(({ name, kind }) => (
            <th key={name} class={kind}>
              {name}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.id}>
            <td>
              <a href={linkTo(view, row.id)} title={row.id}>
                <code>{shortId(row.id)}</code>
              </a>
            </td>
            {columns.map(({ name, kind, show }) => (
              <td key={name} class={kind}>
                {show(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
