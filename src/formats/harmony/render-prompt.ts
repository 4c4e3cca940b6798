import type { Piece } from "../encoding/vocabulary.ts";
import { MARKERS } from "./markers.ts";
import { developerText } from "./render-preface.ts";
import type { HarmonyMessage, Transcript } from "./render-transcript.ts";

/** What follows the history, for the model to go on from. */
export const OPENING: Piece[] = [MARKERS.start, "assistant"];

/** What stands before the history. */
export function prefaceOf({ system, brief }: Transcript): Piece[] {
  const developer = developerText(brief);
  return [
    ...piecesOf({ author: "system", text: system }),
    ...(developer ? piecesOf({ author: "developer", text: developer }) : []),
  ];
}

/** The library encodes each of these texts by itself, so they must stay apart. */
export function piecesOf({ author, recipient, channel, text }: HarmonyMessage): Piece[] {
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
