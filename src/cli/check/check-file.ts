import { createReadStream } from "node:fs";
import { decodeText } from "../../base/decode-text.ts";
import { isJsonObject } from "../../base/json.ts";
import { checkTrace } from "../../check/check-trace.ts";
import { type Outcome, Uncheckable } from "../../check/outcome.ts";
import { MAX_TRACE_BYTES } from "../../check/traces/limits.ts";
import { messageOf } from "../../protocol/errors.ts";

const CAUSES = new Map<unknown, string>([
  [
    "ENOENT",
    "there is no such file. For a server, give a URL that begins with http:// or https://.",
  ],
  ["EISDIR", "it is a folder. Name a file in it."],
  ["EACCES", "you may not read it."],
]);

export async function checkFile(file: string, stdin: AsyncIterable<Buffer>): Promise<Outcome[]> {
  try {
    const bytes = await readBounded(file === "-" ? stdin : createReadStream(file));
    return checkTrace(decodeText(bytes, { mayBeCut: true }));
  } catch (error) {
    const cause = CAUSES.get(isJsonObject(error) ? error.code : undefined) ?? messageOf(error);
    throw new Uncheckable(`${file === "-" ? "standard input" : file}: ${cause}`);
  }
}

async function readBounded(source: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;

  for await (const chunk of source) {
    size += chunk.length;
    if (size > MAX_TRACE_BYTES) {
      throw new Uncheckable(
        `it is larger than ${MAX_TRACE_BYTES / 2 ** 20} MiB. Cut it down to the responses in question.`,
      );
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
