import type { Piece } from "../encoding/vocabulary.ts";
import { MARKERS } from "./markers.ts";
import { developerText } from "./render-preface.ts";
import type { HarmonyMessage, Transcript } from "./render-transcript.ts";

/** Renders messages as the reference library would, up to where the model is to go on. */
export function* renderPrompt({ system, brief, history }: Transcript): Generator<Piece> {
  yield* piecesOf({ author: "system", text: system });
  const developer = developerText(brief);
  if (developer) yield* piecesOf({ author: "developer", text: developer });

  for (const message of history) yield* piecesOf(message);
  yield* [MARKERS.start, "assistant"];
}

/** The library encodes each of these texts by itself, so they must stay apart. */
function piecesOf({ author, recipient, channel, text }: HarmonyMessage): Piece[] {
  const isToolCall = author === "assistant" && recipient !== undefined;
  return [
    MARKERS.start,
    author,
    ...(recipient ? [` to=${recipient}`] : []),
    ...(channel ? [MARKERS.channel, channel] : []),
    ...(isToolCall ? [" ", MARKERS.constrain, "json"] : []),
    MARKERS.message,
    text,
    isToolCall ? MARKERS.call : MARKERS.end,
  ];
}
