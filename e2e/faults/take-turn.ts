import { ask } from "./ask.ts";
import { askOnSocket } from "./ask-on-socket.ts";
import { STOPS_READING, VANISHINGS } from "./deal-faults.ts";
import { FLOOD_BYTES } from "./engine.ts";
import { hasEnded, readReply } from "./read-reply.ts";
import { eventually } from "./waiting.ts";

const POLL_MS = 100;

/**
 * Sends a turn, and notes on it what the client learns: its `id`, the response as `seen` at its
 * end, or a `refusal`. With neither of the last two, the client cannot know what became of it.
 */
export async function takeTurn(world, turn, body, dice) {
  const { router, ledger, disk } = world;
  const life = await router.serving();
  const diskBefore = disk.changes;
  const manner = mannerOf(world, turn, dice);

  async function hear(path, sent, isStream, manner = {}) {
    const reply = await (turn.isOnSocket
      ? askOnSocket(life, sent, manner)
      : ask(life, path, sent, manner));
    if (reply.hasHung) ledger.violated("reply", "it never ended", { turn, reply });
    // A stream that follows a journal is cut if the database stays out of reach.
    const isExcused = life.wasKilled || disk.wasFullSince(diskBefore);
    if (reply.isCut && !isExcused && Object.keys(manner).length === 0) {
      ledger.violated("stream", "a living router cut it", { turn, reply });
    }
    if (reply.isCut && life.wasKilled) ledger.count("requests cut by a kill");

    const told = readReply(reply, isStream, ledger);
    if (told.error) judgeError(world, turn, reply.status, told.error);
    turn.id ??= told.response?.id;
    return told;
  }

  let told = await hear("responses", body, body.stream, manner);
  turn.refusal = told.error;

  if (body.background && !body.stream && told.response && !VANISHINGS[turn.fault]) {
    const path = `responses/${turn.id}`;
    if (dice.chance(0.5)) told = await hear(`${path}?stream=true`, undefined, true);
    // A run whose end met a full disk is failed only much later, and nobody waits for that.
    const isOver = () => !told.response || hasEnded(told.response) || disk.wasFullSince(diskBefore);
    await eventually(async () => {
      if (!isOver()) told = await hear(path);
      return isOver();
    }, POLL_MS);
  }

  const { events = [], response } = told;
  turn.metFullDisk = disk.wasFullSince(diskBefore);
  if (response && hasEnded(response)) return see(world, turn, response);

  if (body.background) turn.events = events;
  const done = events.find(({ type }) => type === "response.function_call_arguments.done");
  return done && recover(world, turn, done);
}

function mannerOf({ engine, ledger }, turn, dice) {
  if (turn.fault !== STOPS_READING) return VANISHINGS[turn.fault]?.(dice) ?? {};

  const deafUntil = engine.floodEnded(turn.key).then((bytes) => {
    if (bytes >= FLOOD_BYTES) ledger.violated("leak", "an unread stream was buffered", turn);
  });
  return { deafUntil };
}

function judgeError({ ledger }, turn, status, error) {
  noteStorageFailure(ledger, error);
  // A killed holder keeps its lease for a while. Any 5xx but a 500 names a cause outside the router.
  if (status > 500 || error.code === "conversation_locked") return;
  const invariant = status === 500 ? "reply" : "lost";
  ledger.violated(invariant, `a sound request got a ${status}`, { error, turn });
}

function noteStorageFailure(ledger, error) {
  if (/database failed/.test(error?.message)) ledger.count("requests failed by the database");
}

function see({ ledger }, turn, response) {
  noteStorageFailure(ledger, response.error);
  turn.seen = JSON.stringify(response);
  return response;
}

/** A client runs a call the moment it is done, so by then the turn has to be in the store. */
async function recover(world, turn, done) {
  const { router, ledger } = world;
  ledger.count("calls seen done without an end");

  let reply;
  await eventually(async () => {
    reply = await ask(await router.serving(), `responses/${turn.id}`);
    return !reply.isCut && reply.status !== 503;
  }, POLL_MS);

  const response = JSON.parse(reply.text);
  const call = response.output?.find(({ id }) => id === done.item_id);
  if (response.status === "completed" && call?.arguments === done.arguments) {
    return see(world, turn, response);
  }
  return ledger.violated("lost", "a call that was seen done is not stored", { done, response });
}
