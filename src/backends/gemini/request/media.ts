import { readDataUrl } from "../../../base/data-url.ts";
import {
  type ContentPart,
  isMedia,
  isResponsesOnly,
  type MediaPart,
  textOf,
} from "../../../protocol/content.ts";
import type { CountRepair } from "../../../turn/repairs.ts";
import type { GeminiPart } from "../content.ts";

/** Other schemes are not passed on: `gs://` would read with the credentials of Callsign's project. */
const WEB_URL = /^https?:\/\//i;

/** Gemini demands a media type, which neither a URL nor bare base64 gives. */
const TYPES_BY_EXTENSION = new Map([
  ...["png", "jpeg", "webp", "gif", "heic", "heif"].map((name) => [name, `image/${name}`] as const),
  ...["wav", "mp3", "ogg", "flac"].map((name) => [name, `audio/${name}`] as const),
  ...["mp4", "webm"].map((name) => [name, `video/${name}`] as const),
  ...["html", "csv"].map((name) => [name, `text/${name}`] as const),
  ["jpg", "image/jpeg"],
  ["pdf", "application/pdf"],
  ["txt", "text/plain"],
  ["md", "text/plain"],
]);

const NOT_SHOWN = "[An image or a file is not shown here.]";

/** Whether a part is an image or a file that Gemini cannot be given, such as one by `file_id`. */
export function isUnreachableMedia(part: ContentPart): boolean {
  return isMedia(part) && !renderMedia(part);
}

/** Renders the parts of a message or a result. Empty texts are left out, as Gemini refuses them. */
export function renderParts(parts: ContentPart[], repaired: CountRepair): GeminiPart[] {
  return parts.flatMap((part) => {
    const rendered = isMedia(part) ? renderMedia(part) : { text: textOf(part) };
    if (!rendered || isResponsesOnly(part)) repaired("history_item_omitted");
    return rendered?.text === "" ? [] : (rendered ?? { text: NOT_SHOWN });
  });
}

function renderMedia(part: MediaPart): GeminiPart | undefined {
  const isImage = part.type === "input_image";
  const source = isImage ? part.image_url : part.file_data || part.file_url;
  if (!source) return undefined;

  const usual = isImage ? "image/jpeg" : "application/pdf";
  const named = isImage ? undefined : typeByName(part.filename);
  if (WEB_URL.test(source)) {
    const path = URL.canParse(source) ? new URL(source).pathname : undefined;
    return { fileData: { mimeType: named ?? typeByName(path) ?? usual, fileUri: source } };
  }

  const inline = readDataUrl(source);
  if (!inline) {
    const isBase64 = !isImage && part.file_data && !source.includes(":");
    return isBase64 ? { inlineData: { mimeType: named ?? usual, data: source } } : undefined;
  }

  return { inlineData: { mimeType: inline.type ?? named ?? usual, data: inline.base64 } };
}

function typeByName(name = ""): string | undefined {
  return TYPES_BY_EXTENSION.get(name.slice(name.lastIndexOf(".") + 1).toLowerCase());
}
