import { isDeepStrictEqual } from "node:util";
import { callsOf, output, user, WEATHER } from "../../test/support/items.ts";
import { askToDelete } from "./ask-to-delete.ts";
import { STOPS_READING, VANISHINGS } from "./deal-faults.ts";
import { MCP_TRANSPORTS, replyTo, textsOfItems, writeOrder } from "./script.ts";
import { takeTurn } from "./take-turn.ts";
import { UPSTREAM_FAULTS } from "./upstream-faults.ts";

export const STYLES = ["chain", "conversation", "replay"];

/** The shares of turns that call an MCP server, and that go over a WebSocket. */
const MCP_TURNS = 0.12;
const SOCKET_TURNS = 0.2;

/** One agent's tool loop. It keeps its own copy of the history, to which the router is held. */
export class Session {
  #world;
  #dice;
  #style;
  #conversation;
  #items;
  /** The ids of its completed responses, without those that it has asked to delete. */
  #responses = [];
  #hasDeleted = false;

  constructor(world, dice, { style, conversation, items = [] }) {
    this.#world = world;
    this.#dice = dice;
    this.#style = style;
    this.#conversation = conversation;
    this.#items = items;
  }

  get openCalls() {
    const lastSaid = this.#items.findLastIndex(({ type }) => type !== "function_call");
    return callsOf({ output: this.#items.slice(lastSaid + 1) });
  }

  get isInConversation() {
    return this.#conversation !== undefined;
  }

  /** Whether it can go on by id from a response that builds on something deleted. */
  get isHeir() {
    return this.#hasDeleted && !this.isInConversation && this.#responses.length > 0;
  }

  /**
   * Answers the open calls, or else says something. A `calm` turn has no fault and no call, and one
   * `byId` does not replay.
   */
  async advance({ calm = false, byId = false } = {}) {
    const { ledger, nextFault } = this.#world;
    const key = ledger.turns.length;
    const order = this.#orderFor(key, calm ? undefined : nextFault(), calm);
    const fresh = this.#inputFor(order);
    const isOnSocket = this.#dice.chance(SOCKET_TURNS);
    const body = this.#bodyFor(order, fresh, byId, isOnSocket);

    const turn = {
      key,
      fault: order.mishap,
      isBackground: body.background,
      isOnSocket,
      server: order.server,
      sent: textsOfItems(body.input),
      expected: replyTo(order, textsOfItems([...this.#items, ...fresh])),
      mustFail: order.floods || (Boolean(order.fault) && !order.isPassing),
    };
    ledger.turns.push(turn);
    ledger.conversations.get(this.#conversation)?.push(turn);
    if (turn.fault) ledger.count(turn.fault);

    const response = await takeTurn(this.#world, turn, body, this.#dice);
    if (response?.status !== "completed") return outcomeOf(turn, response);

    if (!isDeepStrictEqual(textsOfItems(response.output), turn.expected)) {
      ledger.violated("lost", "the engine saw another history than the client", { turn, body });
    }
    this.#items.push(...fresh, ...response.output);
    this.#responses.push(response.id);
    turn.messageId = response.output.find(({ type }) => type === "message").id;
    for (const kind of kindsOf(this.#style, body, turn)) ledger.count(kind);
    return "completed";
  }

  /** Deletes something that the next turn builds on. False if its history is then in doubt. */
  async deleteSomething() {
    const kind = this.isInConversation
      ? this.#dice.pick(["response", "item", "conversation"])
      : "response";

    if (kind === "item") return this.#deleteMessage();
    if (kind === "conversation") await this.#deleteConversation();
    else await this.#deleteResponseAmong(this.#responses.length - 1);
    return true;
  }

  /** In any order, so that some rows are erased at once and others with their last descendant. */
  async deleteEverything() {
    const responsesAfter = this.#dice.below(this.#responses.length + 1);
    while (this.#responses.length > responsesAfter) await this.#deleteResponseAmong();
    if (this.isInConversation) await this.#deleteConversation();
    while (this.#responses.length > 0) await this.#deleteResponseAmong();
  }

  /** One of the oldest `count`. */
  async #deleteResponseAmong(count = this.#responses.length) {
    if (count < 1) return;
    const [id] = this.#responses.splice(this.#dice.below(count), 1);
    await this.#delete("responses", `responses/${id}`);
  }

  /** The session goes on as a chain, which begins inside the conversation. */
  async #deleteConversation() {
    await this.#delete("conversations", `conversations/${this.#conversation}`);
    this.#conversation = undefined;
    this.#style = "chain";
  }

  /** An earlier reply that made no call, so that every output keeps its call. */
  async #deleteMessage() {
    const items = this.#items;
    const message = this.#dice.pick(
      items.filter(({ role }, at) => role === "assistant" && items[at + 1]?.role === "user"),
    );
    if (!message) return true;

    this.#items = items.filter((item) => item !== message);
    return this.#delete("items", `conversations/${this.#conversation}/items/${message.id}`);
  }

  #delete(kind, path) {
    this.#hasDeleted = true;
    return askToDelete(this.#world, kind, path);
  }

  #orderFor(key, mishap, calm) {
    const dice = this.#dice;
    return {
      key,
      mishap,
      calls: calm ? 0 : dice.pick(VANISHINGS[mishap] ? [1, 2] : [0, 1, 1, 2]),
      fault: UPSTREAM_FAULTS[mishap] && mishap,
      isPassing: dice.chance(0.3),
      isSlow: Boolean(VANISHINGS[mishap]) || dice.chance(0.1),
      floods: mishap === STOPS_READING,
      server: dice.chance(MCP_TURNS) ? dice.pick(MCP_TRANSPORTS) : undefined,
    };
  }

  #inputFor(order) {
    const text = writeOrder(order, this.#dice.chance(0.15) ? 700 + this.#dice.below(2000) : 0);
    const answers = this.openCalls.map(({ call_id }) => output(call_id, text));
    return answers.length > 0 ? answers : [user(text)];
  }

  #bodyFor({ key, mishap, floods, server }, fresh, byId, isOnSocket) {
    const dice = this.#dice;
    // A replay is sometimes continued by its id, which shows how it was stored.
    const replays = this.#style === "replay" && !byId && dice.chance(0.8);
    return {
      model: "any",
      tools: server
        ? [WEATHER, { type: "mcp", server_label: server, require_approval: "never" }]
        : [WEATHER],
      store: true,
      metadata: { turn: String(key) },
      stream: isOnSocket || floods || /in the text|done call/.test(mishap) || dice.chance(0.5),
      background: !isOnSocket && !floods && dice.chance(0.08),
      conversation: this.#conversation,
      previous_response_id: replays || this.#conversation ? undefined : this.#responses.at(-1),
      input: replays ? [...this.#items, ...fresh] : fresh,
    };
  }
}

function outcomeOf({ refusal }, response) {
  const error = refusal ?? response?.error;
  if (refusal?.type === "invalid_request_error") return "refused";
  return !error || /unknown whether/.test(error.message) ? "unknown" : "failed";
}

function kindsOf(style, { stream, background }, { isOnSocket, server }) {
  const modes = [
    stream && "turns streamed",
    background && "turns in the background",
    isOnSocket && "turns on a WebSocket",
    server && `turns with MCP over ${server}`,
  ];
  return ["turns", `turns by ${style}`, ...modes.filter(Boolean)];
}
