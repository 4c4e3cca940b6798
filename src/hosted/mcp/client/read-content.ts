import * as z from "zod";
import { isJsonObject } from "../../../base/json.ts";
import { lenient } from "../../../base/zod-schemas.ts";
import type { MediaPart } from "../../../protocol/content.ts";
import type { ToolContent } from "../tool-server.ts";

const text = lenient(z.string());

/** One part of a tool's result, of any type. */
export const resultPart = z.object({
  type: z.string(),
  text,
  uri: text,
  data: text,
  mimeType: text,
  resource: lenient(z.object({ uri: text, mimeType: text, text, blob: text })),
});

type ResultPart = z.output<typeof resultPart>;

/** How many images and files of one result the model is given. */
const MAX_MEDIA = 20;

/** A longer text is compared with the structured content only as it is. */
const MAX_SQUEEZED_LENGTH = 256 * 1024;

/** The types that engines take as images, and those that Callsign can turn into text. */
const IMAGE_TYPE = /^image\/(png|jpeg|webp|gif)$/;
const DOCUMENT_TYPE =
  /^(text\/[\w.+-]+|application\/(json|pdf|vnd\.openxmlformats-officedocument\.wordprocessingml\.document))$/;

/** Reads a result into text and media. The text has a note in the place of each part that is not text. */
export function readContent(parts: ResultPart[], structuredContent: unknown): ToolContent {
  const media: MediaPart[] = [];
  const texts = parts.map((part) => {
    const said = part.text ?? part.resource?.text ?? part.uri;
    if (said !== undefined) return said;

    const medium = media.length < MAX_MEDIA ? mediumOf(part) : undefined;
    if (!medium) return `[${part.type}, not shown]`;
    media.push(medium);
    return medium.type === "input_image" ? "[image]" : `[file ${JSON.stringify(medium.filename)}]`;
  });

  const joined = texts.join("\n");
  return { text: joined, data: unstatedData(structuredContent, joined), media };
}

function mediumOf({ data, mimeType, resource }: ResultPart): MediaPart | undefined {
  const base64 = data ?? resource?.blob;
  const [type = ""] = (mimeType ?? resource?.mimeType ?? "").toLowerCase().split(";", 1);
  if (!base64) return undefined;

  const url = `data:${type};base64,${base64}`;
  if (IMAGE_TYPE.test(type)) return { type: "input_image", image_url: url, detail: "auto" };
  if (!DOCUMENT_TYPE.test(type)) return undefined;
  const filename = resource?.uri?.slice(-255).split("/").at(-1) || "file";
  return { type: "input_file", filename, file_data: url };
}

/** The structured content as JSON, unless the text repeats it, as MCP recommends that it should. */
function unstatedData(structured: unknown, said: string): string | undefined {
  if (structured === undefined || structured === null) return undefined;
  const json = JSON.stringify(structured);
  if (squeezed(said).includes(squeezed(json)) && typeof structured === "object") return undefined;

  // Python's SDK wraps a value that is no object in `result`, and gives each element as a text.
  const isWrapped = isJsonObject(structured) && Object.keys(structured).join() === "result";
  const values = [isWrapped ? structured.result : structured].flat();
  const texts = values.map((each) => (typeof each === "string" ? each : JSON.stringify(each)));
  return said !== "" && squeezed(texts.join("\n")) === squeezed(said) ? undefined : json;
}

function squeezed(json: string): string {
  return json.length > MAX_SQUEEZED_LENGTH ? json : json.replace(/\s+/g, "");
}
