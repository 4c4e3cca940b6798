import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { printableLines } from "../../cli/check/printable.ts";
import { messageOf } from "../../protocol/errors.ts";
import { Uncheckable } from "../outcome.ts";
import type { Answer, HttpRequest } from "./endpoint.ts";

const SAVED_NAME = /^\d+-[\w-]+\.(request\.json|reply\.txt)$/;

/** A reply is saved as `curl -i` would, with no header that could hold a cookie or an account. */
function headOf({ status, headers }: Answer): string[] {
  return [`HTTP/1.1 ${status}`, `content-type: ${headers["content-type"] ?? ""}`, ""];
}

/** The line of a saved reply on which its body begins. */
export const BODY_LINE = 4;

/** The folder of `--save`. */
export class SavedExchanges {
  readonly #folder: string;
  readonly #hide: (text: string) => string;
  #count = 0;

  constructor(folder: string, hide: (text: string) => string) {
    this.#folder = folder;
    this.#hide = hide;

    try {
      mkdirSync(folder, { recursive: true });
    } catch (error) {
      throw new Uncheckable(`--save: ${messageOf(error)}. Name a folder that you may write to.`);
    }
    // The files of two runs would mix into a report of what never happened.
    if (readdirSync(folder).some((name) => SAVED_NAME.test(name))) {
      throw new Uncheckable(`--save: ${folder} holds an earlier run. Name another folder.`);
    }
  }

  /** Returns the path of the reply's file, if there was a reply. */
  save(probe: string, { method, body }: HttpRequest, answer: Answer): string | undefined {
    const number = String(++this.#count).padStart(2, "0");
    const stem = join(this.#folder, `${number}-${probe.replaceAll(" ", "-")}`);
    const request = JSON.stringify({ method, url: answer.place, body }, undefined, 2);
    // A refusal of a key may quote both of its ends.
    const text = answer.status === 401 ? "" : answer.text;

    writeFileSync(`${stem}.request.json`, this.#hide(`${request}\n`));
    if (answer.status === 0) return undefined;

    writeFileSync(`${stem}.reply.txt`, this.#hide(printableLines(headOf(answer)) + text));
    return `${stem}.reply.txt`;
  }
}
