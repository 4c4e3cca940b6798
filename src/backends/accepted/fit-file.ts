import { readDataUrl } from "../../base/data-url.ts";
import { decodeText } from "../../base/decode-text.ts";
import type { DocumentError } from "../../documents/document-error.ts";
import { mediaTypeOf, PDF_TYPE } from "../../documents/media-type.ts";
import { textCache } from "../../documents/text-cache.ts";
import type {
  FileFitter,
  FileForm,
  FitOptions,
  InlineFile,
  UploadedFile,
} from "../../turn/files/file-fitter.ts";
import type { Profile } from "../profile.ts";
import type { Upstream } from "../upstream.ts";

/**
 * Media types that are certainly not text. Any other type may be wrong: Windows labels a CSV file
 * as Excel.
 */
const BINARY_TYPE = /^(application\/(pdf|zip|vnd\.openxml)|image\/(?!svg)|audio\/)/;
const IMAGE_TYPE = /^image\/(?!svg)/;

/** What an upstream is sent as a file. */
interface FileRules extends Pick<Profile, "pdf_files" | "text_files"> {
  /** Whether it may read formats that Callsign cannot. */
  takesAnyFile: boolean;
}

const TEXT_ONLY: FileRules = { pdf_files: "inline", text_files: "inline", takesAnyFile: false };

/** Decides from an upstream's profile whether it gets a file itself or its text. */
export function fileFitterFor({ profile, definition }: Upstream): FileFitter {
  const { pdf_files, text_files } = profile;
  const takesFiles = pdf_files !== "inline" || text_files === "send";
  const takesAnyFile = takesFiles && (definition.acceptsFiles ?? false);

  return {
    takesFiles,
    fit(file, options) {
      const rules = options.needsText ? TEXT_ONLY : { pdf_files, text_files, takesAnyFile };
      return "data" in file ? fitInline(file, rules, options) : fitUploaded(file, rules, options);
    },
  };
}

async function fitInline(
  file: InlineFile,
  rules: FileRules,
  options: FitOptions,
): Promise<FileForm> {
  const { filename, data } = file;
  const { type = "", base64 = data } = readDataUrl(data) ?? {};
  const mayTakeFiles = rules.pdf_files !== "inline";
  // "JVBERi" is how "%PDF-" begins in base64.
  const isPdf = type === PDF_TYPE || /\.pdf$/i.test(filename) || base64.startsWith("JVBERi");

  if (isPdf ? mayTakeFiles : rules.text_files === "send") return { type: "unchanged" };
  if (IMAGE_TYPE.test(type))
    return mayTakeFiles ? { type: "unchanged" } : { type: "image", url: data };
  const plain = isPdf || BINARY_TYPE.test(type) ? undefined : plainTextOf(base64);
  if (plain !== undefined) return { type: "text", text: plain };

  const text = await textCache.readInline(filename, base64, options);
  if (typeof text === "string") return { type: "text", text };
  const mayRead = rules.takesAnyFile || (mayTakeFiles && !type.startsWith("text/"));
  return mayRead && !isBroken(text)
    ? { type: "unchanged" }
    : { type: "unreadable", reason: text.message };
}

/** Text needs no worker, and markup stays in it, because a model may be meant to work on that. */
function plainTextOf(base64: string): string | undefined {
  try {
    const text = decodeText(Buffer.from(base64, "base64"));
    return text.includes("\0") ? undefined : text;
  } catch {
    return undefined;
  }
}

async function fitUploaded(
  file: UploadedFile,
  rules: FileRules,
  options: FitOptions,
): Promise<FileForm> {
  const { id, filename, isImage } = file;
  const wantsFile = (isPdf: boolean) => (isPdf ? rules.pdf_files : rules.text_files) === "send";
  const known = isImage ? undefined : textCache.find(options.tenant, id);
  if (typeof known?.text === "string" && !wantsFile(known.isPdf))
    return { type: "text", text: known.text };

  const bytes = await file.load();
  const type = await mediaTypeOf(bytes, filename);
  const url = () => `data:${type};base64,${bytes.toString("base64")}`;
  if (IMAGE_TYPE.test(type)) return { type: "image", url: url() };
  if (isImage) return { type: "unreadable", reason: "It is not an image. Send it as a file." };

  const isPdf = type === PDF_TYPE;
  if (!wantsFile(isPdf)) {
    const text = await textCache.readUploaded({ id, filename, bytes, isPdf }, options);
    if (typeof text === "string") return { type: "text", text };
    const mayRead = isPdf ? rules.pdf_files === "auto" : rules.takesAnyFile;
    if (!mayRead || isBroken(text)) return { type: "unreadable", reason: text.message };
  }
  // OpenAI tells a file's format by its name.
  const name = isPdf && !/\.pdf$/i.test(filename) ? `${filename}.pdf` : filename;
  return { type: "file", url: url(), filename: name };
}

/** Whether no upstream could read the file either. One with vision can read a scan. */
function isBroken({ failure }: DocumentError): boolean {
  return failure === "damaged" || failure === "encrypted" || failure === "empty";
}
