import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../protocol/errors.ts";
import { UncheckableError } from "../report/outcome.ts";
import { printableLines } from "../report/printable.ts";
import type { HttpRequest, ProbeReply } from "./endpoint.ts";

const SAVED_NAME = /^\d+-[\w-]+\.(request\.json|reply\.txt)$/;

/**
 * Formats a reply's head as `curl -i` does. Only the content type is kept, because other headers
 * may hold a cookie or identify an account.
 */
function headOf({ status, headers }: ProbeReply): string[] {
  return [`HTTP/1.1 ${status}`, `content-type: ${headers["content-type"] ?? ""}`, ""];
}

/** The line of a saved reply on which its body begins. */
export const BODY_LINE = 4;

/** Writes each request and its reply to the folder of `--save`, with the key redacted. */
export class SavedExchanges {
  readonly #folder: string;
  readonly #redact: (text: string) => string;
  #count = 0;

  constructor(folder: string, redact: (text: string) => string) {
    this.#folder = folder;
    this.#redact = redact;

    try {
      mkdirSync(folder, { recursive: true });
    } catch (error) {
      throw new UncheckableError(
        `--save: ${messageOf(error)}. Name a folder that you may write to.`,
      );
    }
    // Mixing the files of two runs would give a misleading record.
    if (readdirSync(folder).some((name) => SAVED_NAME.test(name))) {
      throw new UncheckableError(`--save: ${folder} holds an earlier run. Name another folder.`);
    }
  }

  /** Saves one exchange. Returns the path of the reply's file, if there was a reply. */
  save(probe: string, { method, body }: HttpRequest, reply: ProbeReply): string | undefined {
    const number = String(++this.#count).padStart(2, "0");
    const stem = join(this.#folder, `${number}-${probe.replaceAll(" ", "-")}`);
    const request = JSON.stringify({ method, url: reply.url, body }, undefined, 2);
    // The body of a 401 is dropped, because it may quote both ends of the key.
    const text = reply.status === 401 ? "" : reply.text;

    writeFileSync(`${stem}.request.json`, this.#redact(`${request}\n`));
    if (reply.status === 0) return undefined;

    writeFileSync(`${stem}.reply.txt`, this.#redact(printableLines(headOf(reply)) + text));
    return `${stem}.reply.txt`;
  }
}
