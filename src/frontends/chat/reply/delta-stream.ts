import type { StreamEvent } from "../../../protocol/events.ts";
import type { FunctionCall } from "../../../protocol/items.ts";
import type { NativeState } from "../../../turn/history/entry.ts";
import type { TurnResult } from "../../../turn/ports.ts";
import { ReasoningDeltas } from "../../http/reasoning-deltas.ts";
import { ArgumentGate } from "./argument-gate.ts";
import { lateFieldsOf, reasoningFieldOf, toolCallOf, wholeCalls } from "./message.ts";

/** The reply's first call. It alone can stream, because SDKs parse a call once the next begins. */
interface FirstCall {
  item: FunctionCall;
  gate: ArgumentGate;
  hasStarted: boolean;
}

/** Turns the run's events into the deltas of a choice, each as JSON text. */
export class DeltaStream {
  readonly #reasoning = new ReasoningDeltas();
  #firstCall: FirstCall | undefined;

  deltaFor(event: StreamEvent, native: NativeState | undefined): string | undefined {
    switch (event.type) {
      case "response.output_text.delta":
        return textDelta("content", event.delta);
      case "response.refusal.delta":
        return textDelta("refusal", event.delta);
      case "response.reasoning_text.delta":
      case "response.reasoning_summary_text.delta":
        return textDelta(reasoningFieldOf(native), this.#reasoning.textOf(event));
      case "response.function_call_arguments.delta":
        if (this.#firstCall?.item.id !== event.item_id) return undefined;
        return argumentsDelta(this.#firstCall, event.delta);
      case "response.output_item.added":
        if (event.item.type === "function_call") {
          this.#firstCall ??= { item: event.item, gate: new ArgumentGate(), hasStarted: false };
        }
        return undefined;
      default:
        return undefined;
    }
  }

  /** Sends the calls. Clients run one as soon as it parses, so this waits for the run's end. */
  end(result: TurnResult): string[] {
    const started = this.#firstCall?.hasStarted ? this.#firstCall : undefined;
    let index = started ? 1 : 0;

    const calls = wholeCalls(result).map((entry) => {
      const call = toolCallOf(entry, result);
      if (entry.item.id !== started?.item.id) return callDelta({ index: index++, ...call });
      const rest = { id: undefined, type: undefined, function: { arguments: started.gate.rest } };
      return callDelta({ index: 0, ...call, ...rest });
    });
    const late = lateFieldsOf(result);
    return Object.keys(late).length > 0 ? [JSON.stringify(late), ...calls] : calls;
  }
}

function textDelta(field: string, text: string): string | undefined {
  return text === "" ? undefined : `{"${field}":${JSON.stringify(text)}}`;
}

function argumentsDelta(call: FirstCall, piece: string): string | undefined {
  const text = call.gate.push(piece);
  if (text === "") return undefined;
  if (call.hasStarted) return callDelta({ index: 0, function: { arguments: text } });

  call.hasStarted = true;
  return callDelta({ index: 0, ...toolCallOf({ item: { ...call.item, arguments: text } }) });
}

const callDelta = (fragment: object) => JSON.stringify({ tool_calls: [fragment] });
