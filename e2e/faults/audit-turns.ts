import { isDeepStrictEqual as same } from "node:util";
import { ask } from "./ask.ts";
import { listItems, lookUp } from "./look-up.ts";
import { hasEnded, readStream } from "./read-reply.ts";
import { isMessageText, textsOfItems } from "./script.ts";
import { inParallel } from "./waiting.ts";

const PAGE_ROWS = 5000;

/** The input of one sound turn in so many is listed too. Every other's rows are counted. */
const LISTED_EVERY = 10;

/** An item whose response is erased may live on in its conversation. */
const STRAYS = `select i.seq from items i left join responses r on r.seq = i.response
  where (r.seq is null and (i.response is not null or i.conversation is null))
  or (i.conversation is not null and r.status != 'completed')`;

/** Holds every stored response to what its client sent and saw, and every client to the store. */
export async function auditTurns(world) {
  const { database, ledger, plan } = world;
  for await (const rows of pagesOfResponses(database)) {
    await inParallel(rows, plan.agents, (row) => auditRow(world, row));
  }

  for (const turn of ledger.turns) {
    // Only completed responses are deleted, and their conversations keep their items.
    if (ledger.gone.has(turn.id)) turn.stored = "completed";
    if (!turn.stored && wasPromised(turn)) ledger.violated("lost", "it is not stored", turn);
  }
  await inParallel(ledger.keptConversations, plan.agents, ([id, turns]) =>
    auditConversation(world, id, turns),
  );

  for (const row of await database.rows(STRAYS)) ledger.violated("half", "a stray item", row);
  for (const row of await database.damage()) ledger.violated("half", "the file is damaged", row);
}

async function* pagesOfResponses(database) {
  const inputs = "select count(*) from items where response = r.seq and role = 'input'";
  for (let after = 0; ; ) {
    const rows = await database.rows(
      `select seq, id, status, (${inputs}) as inputs from responses r
      where seq > ${after} and deleted = 0 order by seq limit ${PAGE_ROWS}`,
    );
    if (rows.length === 0) return;
    yield rows;
    after = rows.at(-1).seq;
  }
}

/** A failure is announced even where the database can store nothing, and is then no promise. */
function wasPromised({ id, seen, isBackground, metFullDisk }) {
  if (isBackground) return id !== undefined;
  if (!seen) return false;
  const { status, error } = JSON.parse(seen);
  return status === "completed" || !(metFullDisk || /database failed/.test(error?.message));
}

async function auditRow(world, row) {
  const { ledger } = world;
  const response = await lookUp(world, `responses/${row.id}`);
  const turn = ledger.turns[response?.metadata.turn];
  if (!turn || turn.stored) return ledger.violated("half", "a row is no turn's, or a second", row);

  turn.stored = response.status;
  ledger.count(`stored as ${response.status}`);
  if (!hasEnded(response)) ledger.violated("left", "a response never ended", response);
  if (row.status !== response.status) ledger.violated("half", "it has two statuses", row);

  auditOutcome(ledger, turn, response);
  await auditInput(world, turn, row);
  if (turn.isBackground) await auditJournal(world, turn, response);
  return undefined;
}

function auditOutcome(ledger, turn, response) {
  const seen = turn.seen && JSON.parse(turn.seen);
  const isInDoubt = /unknown whether/.test((seen?.error ?? turn.refusal)?.message);

  if (seen && !isInDoubt && !same(seen, response)) {
    ledger.violated("lost", "a GET differs from what the client saw", { seen, response });
  }
  if (response.status !== "completed") return;

  if (turn.mustFail || (turn.refusal && !isInDoubt)) {
    // The refusal comes first, since an example is cut short and a turn's texts may be long.
    const evidence = { refusal: turn.refusal, ...turn };
    ledger.violated("reply", "a turn that failed is stored as a success", evidence);
  }
  if (!same(textsOfItems(response.output), turn.expected)) {
    ledger.violated("half", "its output is not the engine's", { turn, response });
  }
}

/** Responses may share rows, so too few of them are only a reason to look. */
async function auditInput(world, turn, row) {
  const isPlain = turn.seen && row.inputs === turn.sent.length;
  if (isPlain && turn.key % LISTED_EVERY !== 0) return;

  const listed = textsOfItems(await listItems(world, `responses/${row.id}/input_items`));
  world.ledger.count("inputs listed");
  if (same(listed, turn.sent)) return;
  world.ledger.violated("half", "its input is not what was sent", { key: turn.key, listed, turn });
}

async function auditJournal({ router, ledger }, turn, response) {
  // The journal of a run that was left unended has no end to wait for.
  if (!hasEnded(response)) return;
  const reply = await ask(router.current, `responses/${response.id}?stream=true`);
  const events = readStream(reply, ledger);
  const heard = turn.events ?? [];

  if (!same(events.at(-1)?.response, response)) {
    ledger.violated("half", "its journal ends otherwise", { last: events.at(-1), response });
  }
  if (!same(events.slice(0, heard.length), heard)) {
    ledger.violated("lost", "its journal lacks events that a client saw", { heard, events });
  }
}

async function auditConversation(world, id, turns) {
  const listed = textsOfItems((await listItems(world, `conversations/${id}/items`)) ?? []);
  const joined = turns.filter(({ stored }) => stored === "completed");
  const expected = joined.flatMap((turn) => {
    const isKept = (text) => !isMessageText(text) || !world.ledger.gone.has(turn.messageId);
    return [...turn.sent, ...turn.expected.filter(isKept)];
  });
  if (same(listed, expected)) return;
  world.ledger.violated("half", "a conversation is not its whole turns", { id, listed, expected });
}
