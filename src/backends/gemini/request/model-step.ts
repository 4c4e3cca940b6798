import { JsonNesting, type JsonObject, parseJsonObject } from "../../../base/json.ts";
import type { TimeSlicer } from "../../../base/time-slicer.ts";
import { renderArguments } from "../../../formats/messages/history-arguments.ts";
import { textIn } from "../../../protocol/content.ts";
import { type CallOutput, type FunctionCall, partsOf } from "../../../protocol/items.ts";
import type { ModelStep } from "../../../turn/history/steps.ts";
import type { CountRepair } from "../../../turn/repairs.ts";
import type { GeminiContent, GeminiPart } from "../content.ts";
import { withKeptParts } from "../kept-parts.ts";
import { generationOf } from "../models.ts";
import { renderParts } from "./media.ts";
import type { GeminiRenderOptions } from "./render-options.ts";

/** The media that Gemini 3 takes inside a result. Any other follows in a turn of the user's. */
const RESULT_MEDIA = /^(image\/(png|jpeg|webp)|application\/pdf|text\/plain)$/;

/** Arguments that nest deeper than this are sent as text, so that they can always be serialized. */
const MAX_ARGUMENT_DEPTH = 64;

/**
 * Renders one reply of the model as one turn with all its calls, and one turn with their results.
 * Those are in the order of the calls, because without ids Gemini pairs them by position.
 */
export async function renderModelStep(
  { entries }: ModelStep,
  model: string,
  options: GeminiRenderOptions,
  slicer: TimeSlicer,
): Promise<GeminiContent[]> {
  const { names, isVertex, repaired } = options;
  const isFromGemini3 = generationOf(model) >= 3;
  const said: GeminiPart[] = [];
  const results: GeminiPart[] = [];
  const attachments: GeminiPart[][] = [];

  for (const { item, native, output } of entries) {
    if (slicer.isExhausted) await slicer.yield();
    if (item.type === "function_call" && output) {
      // Vertex refuses ids.
      const target = {
        id: isVertex ? undefined : native?.callId,
        name: names.toUpstream(item.name),
      };
      const signature = native?.opaque?.thoughtSignature;
      said.push({
        functionCall: { ...target, args: argumentsOf(item, repaired) },
        thoughtSignature: typeof signature === "string" ? signature : undefined,
      });

      const { result, attached } = renderResult(output, isFromGemini3, repaired);
      results.push({ functionResponse: { ...target, ...result } });
      const heading = { text: `From call ${results.length}, to ${target.name}:` };
      if (attached.length > 0) attachments.push([heading, ...attached]);
    } else if (item.type === "message") {
      const text = textIn(item.content);
      if (text !== "") said.push({ text });
    } else if (item.type !== "reasoning" && !(item.type === "web_search_call" && native)) {
      repaired("history_item_omitted");
    }
  }
  if (said.length === 0) return [];

  if (isFromGemini3) fillSignature(said, options);
  return [
    { role: "model", parts: withKeptParts(said, entries) },
    { role: "user", parts: results },
    { role: "user", parts: attachments.flat() },
  ];
}

/**
 * Gemini 3 refuses a turn whose first call has no signature. Google documents a placeholder for the
 * calls of other models, which also serves a client that has not sent the signature back.
 */
function fillSignature(parts: GeminiPart[], { upstream, repaired }: GeminiRenderOptions): void {
  const first = parts.find((part) => part.functionCall);
  const placeholder = upstream.profile.missing_signature;
  if (!first || first.thoughtSignature || !placeholder) return;
  repaired("signature_filled");
  first.thoughtSignature = placeholder;
}

function argumentsOf(call: FunctionCall, repaired: CountRepair): JsonObject {
  const text = renderArguments(call, repaired);
  const isShallow = new JsonNesting().feed(text).deepest <= MAX_ARGUMENT_DEPTH;
  if (!isShallow) repaired("history_arguments_invalid");
  return (isShallow && parseJsonObject(text)) || { invalid_json: text };
}

/**
 * A result's text is never parsed as JSON, because Gemini would read a `$ref` in it as the name of
 * an attached file, and refuse the request.
 */
function renderResult(output: CallOutput, takesMedia: boolean, repaired: CountRepair) {
  const parts = renderParts(partsOf(output), repaired);
  const media = parts.filter((part) => part.text === undefined);
  const fitsInside = ({ inlineData }: GeminiPart) =>
    takesMedia && RESULT_MEDIA.test(inlineData?.mimeType ?? "");
  const inside = media.filter(fitsInside);

  const text = parts.flatMap((part) => part.text ?? []).join("\n");
  const shown = text || (media.length > 0 ? "The result is attached." : "");
  return {
    result: {
      response: output.status === "incomplete" ? { error: shown } : { output: shown },
      parts: inside.length > 0 ? inside : undefined,
    },
    attached: media.filter((part) => !fitsInside(part)),
  };
}
