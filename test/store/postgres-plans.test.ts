import pg from "pg";
import { beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { connect, describeWithPostgres, query } from "../support/postgres.ts";
import { OPERATIONS, prepareOperations } from "./operations.ts";

const ROWS = 200_000;

/** Chains of 20 turns, and conversations of 1,000, all of one tenant. It skips the foreign keys. */
const FILL = `
  set session_replication_role = replica;
  insert into callsign.conversations (tenant, id, created_at, metadata)
    select 'team', 'conv_' || n, 2e9, '{}' from generate_series(1, ${ROWS / 20}) n;
  insert into callsign.responses (tenant, id, created_at, status, body, parent, conversation, conversation_mark)
    select 'team', 'resp_' || n, 2e9, 'completed', '{}',
      case when n > ${ROWS / 2} and n % 20 > 0 then n - 1 end,
      case when n <= ${ROWS / 2} then (n + 999) / 1000 end,
      case when n <= ${ROWS / 2} then n - 1 end
    from generate_series(1, ${ROWS}) n;
  insert into callsign.items (tenant, id, role, body, response, conversation)
    select tenant, 'item_' || seq, 'input', repeat('x', 200), seq, conversation
    from callsign.responses order by seq;
  insert into callsign.journal (tenant, response, last_event, body)
    select tenant, seq, 9, '{"events":[]}' from callsign.responses;
  insert into callsign.traces (tenant, id, request_id, created_at, call_ids, bytes, head, body)
    select tenant, id, 'req_' || seq, 2e9, '', 3, '{}', '{}' from callsign.responses where seq % 10 = 0;
  analyze`;

/** The statements that `work` runs, each with the steps of its plan. */
async function plansOf(url, work) {
  const spy = vi.spyOn(pg.Client.prototype, "query");
  await work();
  const statements = spy.mock.calls.filter(([text]) =>
    /^(select|with|insert|update|delete)/.test(text),
  );
  spy.mockRestore();

  const client = await connect(url);
  onTestFinished(() => client.end());
  const plans = [];
  for (const [text, values] of statements) {
    const { rows } = await client.query(`explain (format json) ${text}`, values);
    plans.push({ text, steps: stepsOf(rows[0]["QUERY PLAN"][0].Plan) });
  }
  return plans;
}

const stepsOf = ({ Plans = [], ...step }) => [step, ...Plans.flatMap(stepsOf)];

/** Whether a step reads rows in proportion to a whole table. */
function isWide(step) {
  // These hold only what is running, or one row for each import.
  if (["leases", "runs", "imports"].includes(step["Relation Name"])) return false;
  const walksIndex = "Index Name" in step && !("Index Cond" in step);
  return step["Node Type"] === "Seq Scan" || walksIndex || step["Plan Rows"] > ROWS / 10;
}

describeWithPostgres("PostgreSQL's query plans", (server) => {
  beforeAll(async () => {
    await (await openStore(server.url())).close();
    await query(server.url(), FILL);
  });

  it.each(OPERATIONS)("read no whole table for %s", async (_, operation) => {
    const root = await openStore(server.url());
    onTestFinished(() => root.close());
    const prepared = await prepareOperations(root);

    const plans = await plansOf(server.url(), () => operation(prepared));
    expect(plans).not.toEqual([]);
    expect(plans.filter(({ steps }) => steps.some(isWide)).map(({ text }) => text)).toEqual([]);
  });
});
