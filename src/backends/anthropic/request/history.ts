import { isJsonObject, type JsonObject, parseJson } from "../../../base/json.ts";
import { TimeSlicer } from "../../../base/time-slicer.ts";
import { CallIdAssigner } from "../../../formats/messages/call-ids.ts";
import { renderArguments } from "../../../formats/messages/history-arguments.ts";
import { reasoningReplayFilter } from "../../../formats/messages/reasoning-replay.ts";
import { type ContentPart, isMedia, isResponsesOnly, textIn } from "../../../protocol/content.ts";
import { ANTHROPIC_BLOCK } from "../../../protocol/item-kinds.ts";
import {
  type CallOutput,
  type FunctionCall,
  partsOf,
  type Reasoning,
  reasoningText,
} from "../../../protocol/items.ts";
import type { MessagesRequestFields } from "../../../protocol/turn-options.ts";
import type { ModelCall } from "../../../turn/backend.ts";
import type { Entry, NativeState } from "../../../turn/history/entry.ts";
import type { ModelStep } from "../../../turn/history/steps.ts";
import type { CountRepair } from "../../../turn/repairs.ts";
import type { AcceptedNames } from "../../accepted-names.ts";
import type { Profile } from "../../profile.ts";
import { renderPart, withSource } from "./content.ts";
import { namesOf } from "./tools.ts";
import { fitTurns, type Turn, textBlocks } from "./turns.ts";

/**
 * Renders a call's history. `system` has the system and developer messages at its start. Later ones
 * stay in place as the user's text, which every model takes and which keeps the prompt's cache.
 */
export async function renderHistory(
  call: ModelCall,
  profile: Profile,
  given: MessagesRequestFields | undefined,
  repaired: CountRepair,
) {
  const slicer = new TimeSlicer();
  const renderer = new BlockRenderer(given, call, repaired);
  const replays = reasoningReplayFilter(call, profile);
  const system: JsonObject[] = [];
  const turns: Turn[] = [];

  for (const step of call.steps) {
    if (slicer.isExhausted) await slicer.yield();
    if (step.type === "model") {
      turns.push(...(await renderer.reply(step, replays(step), slicer)));
    } else if (step.item.type === "message") {
      const { role, content: parts } = step.item;
      const content = renderer.parts(parts);
      if (role === "user" || turns.length > 0 || parts.some(isMedia))
        turns.push({ role: "user", content });
      else for (const block of content) system.push(block);
    } else {
      repaired("history_item_omitted");
    }
  }
  return { system, turns: fitTurns(turns, repaired) };
}

/** Makes blocks of items. Whatever a Messages client wrote, and the run has not changed, stays as written. */
class BlockRenderer {
  readonly #namer = new CallIdAssigner("native");
  readonly #written: MessagesRequestFields["blocks"] | undefined;
  readonly #givenParts: ModelCall["givenParts"];
  readonly #names: AcceptedNames;
  readonly #repaired: CountRepair;

  constructor(given: MessagesRequestFields | undefined, call: ModelCall, repaired: CountRepair) {
    this.#names = namesOf(call);
    this.#givenParts = call.givenParts;
    this.#written = given?.blocks;
    this.#repaired = repaired;
  }

  parts(parts: ContentPart[]): JsonObject[] {
    if (parts.some(isResponsesOnly)) this.#repaired("history_item_omitted");
    return parts.flatMap((part) => {
      const given = this.#givenParts?.get(part);
      const [written] = (given && this.#written?.get(given)) ?? [];
      return written ? withSource(written, part) : (this.#written?.get(part) ?? renderPart(part));
    });
  }

  /** One reply of the model, and the results of its calls in the order of those calls. */
  async reply({ entries }: ModelStep, withText: boolean, slicer: TimeSlicer): Promise<Turn[]> {
    const content: JsonObject[] = [];
    const results: JsonObject[] = [];

    for (const entry of entries) {
      if (slicer.isExhausted) await slicer.yield();
      const { item, native, output } = entry;
      if (item.type !== "function_call" || !output) {
        for (const block of this.#ownBlocks(entry, withText)) content.push(block);
      } else if (this.#written?.get(item.id)?.length !== 0) {
        const id = this.#namer.name(item, native);
        content.push({ ...this.#callBlock(item), ...native?.opaque, id });
        results.push({ ...this.#resultBlock(output), tool_use_id: id });
      }
    }
    return [
      { role: "assistant", content },
      { role: "user", content: results },
    ];
  }

  #ownBlocks({ item, native }: Entry, withText: boolean): JsonObject[] {
    if (item.type === "reasoning") return thinkingBlocks(item, native, withText);
    if (item.type === "message") {
      return item.content.flatMap((part) => this.#written?.get(part) ?? textBlocks(textIn([part])));
    }

    const isTrusted = item.type === ANTHROPIC_BLOCK && (native || this.#written);
    const blocks = isTrusted ? [item.block] : native?.opaque?.blocks;
    if (Array.isArray(blocks)) return blocks.filter(isJsonObject);
    this.#repaired("history_item_omitted");
    return [];
  }

  #callBlock(call: FunctionCall): JsonObject {
    const input = parseJson(renderArguments(call, this.#repaired));
    return {
      ...this.#written?.get(call.id)?.[0],
      type: "tool_use",
      name: this.#names.toUpstream(call.name),
      input,
    };
  }

  #resultBlock(output: CallOutput): JsonObject {
    const [written] = this.#written?.get(output) ?? [];
    if (written) return written;
    const content = this.parts(partsOf(output));
    return { type: "tool_result", content: content.length > 0 ? content : undefined };
  }
}

/**
 * Only the upstream's own thinking goes back, since a signature cannot be made up. An engine that
 * signs nothing gets the text as its profile's `reasoning_replay` says.
 */
function thinkingBlocks(item: Reasoning, native: NativeState | undefined, withText: boolean) {
  const { data, signature } = native?.opaque ?? {};
  if (typeof data === "string") return [{ type: "redacted_thinking", data }];
  if (typeof signature !== "string" || (signature === "" && !withText)) return [];
  return [{ type: "thinking", thinking: reasoningText(item.content), signature }];
}
