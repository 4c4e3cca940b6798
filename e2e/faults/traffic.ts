import { setTimeout as pause } from "node:timers/promises";
import { ask } from "./ask.ts";
import { diceFor } from "./dice.ts";
import { Session, STYLES } from "./session.ts";
import { eventually } from "./waiting.ts";

/** With at most two calls in a turn, every list of items fits on one page. */
const MOST_TURNS = 12;
const BACK_OFF_MS = 50;

/** The shares of turns after which something is deleted, and of sessions that end by deleting all. */
const DELETING_TURNS = 0.12;
const DELETING_SESSIONS = 0.1;

/** Agents that run one session after another, and go on through any failure. */
export class Traffic {
  #world;
  #sessions = 0;
  #isEnding = false;

  constructor(world) {
    this.#world = world;
  }

  /** Keeps the agents at work for as long as `events` takes. Then they answer their last calls. */
  async during(events) {
    const { agents } = this.#world.plan;
    this.#isEnding = false;
    const ending = events().finally(() => {
      this.#isEnding = true;
    });
    await Promise.all([ending, ...Array.from({ length: agents }, () => this.#work())]);
  }

  /** Waits until so many turns have been completed in all. */
  async reach(goal) {
    const { ledger } = this.#world;
    for (let done = ledger.countOf("turns"); done < goal; done = ledger.countOf("turns")) {
      const hasMoved = await eventually(() => ledger.countOf("turns") > done);
      if (!hasMoved) throw new Error(`The router completes no more turns, after ${done}.`);
    }
  }

  async #work() {
    while (!this.#isEnding) {
      const dice = diceFor(this.#world.plan.seed, "session", this.#sessions++);
      const style = dice.pick(STYLES);
      const conversation = style === "conversation" ? await this.#converse() : undefined;
      if (style === "conversation" && !conversation) continue;

      const session = new Session(this.#world, dice, { style, conversation });
      await this.#run(session, dice);
      if (dice.chance(DELETING_SESSIONS)) await session.deleteEverything();
      if (session.isHeir) this.#world.ledger.heirs.push(session);
    }
  }

  async #run(session, dice) {
    const length = 1 + dice.below(MOST_TURNS);

    // Bounded, so that a session that can never go on does not hold up the run.
    for (let attempt = 0, done = 0; attempt < 10 * MOST_TURNS; attempt++) {
      const calm = this.#isEnding || done >= length;
      if (calm && session.openCalls.length === 0) return;

      const outcome = await session.advance({ calm });
      if (outcome === "completed") done++;
      else if (outcome === "failed") await pause(BACK_OFF_MS);
      // Nobody waits for a lease to run out. The audit takes the conversation up again.
      else if (session.isInConversation || outcome === "refused") return;

      const deletes = outcome === "completed" && dice.chance(DELETING_TURNS);
      if (deletes && !(await session.deleteSomething())) return;
    }
  }

  async #converse() {
    const { router, ledger } = this.#world;
    const reply = await ask(await router.serving(), "conversations", {});
    if (reply.isCut || reply.status !== 200) return pause(BACK_OFF_MS);

    const { id } = JSON.parse(reply.text);
    ledger.conversations.set(id, []);
    return id;
  }
}
