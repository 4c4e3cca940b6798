/**
 * Reads prompts and answers of the Berkeley Function Calling Leaderboard (BFCL), which UC Berkeley's
 * Gorilla project publishes under the Apache License 2.0 in its PyPI package, `bfcl-eval`.
 */
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { strFromU8, unzipSync } from "fflate";
import { findProgram } from "../../e2e/support/find-program.ts";
import { PROJECT } from "../../test/support/project.ts";

const VERSION = "2026.3.23";
const SHA_256 = "3bb6dfa5f0c68ad403c9ec50b00db2bb3b4cc9b38ab1ff33f48fe30d853d3a0a";

export const CREDIT = `Prompts and answers: the Berkeley Function Calling Leaderboard (bfcl-eval ${VERSION}, Apache-2.0).`;

const CATEGORIES = ["simple_python", "multiple", "parallel"];
const IRRELEVANT_SHARE = 0.2;

/** BFCL's schemas use Python's names for types. */
const JSON_TYPES = { dict: "object", float: "number", tuple: "array", any: undefined };

export interface Tool {
  name: string;
  description: string;
  parameters: object;
}

export interface ExpectedCall {
  name: string;
  /** The right values of each parameter. An empty string among them lets it be left out. */
  arguments: Record<string, unknown[]>;
}

export interface Prompt {
  id: string;
  messages: { role: string; content: string }[];
  tools: Tool[];
  /** Empty for an irrelevance prompt, which none of its tools can serve. */
  expected: ExpectedCall[];
}

/** Returns the path of BFCL's wheel. pip fetches it once, and nothing in it is installed or run. */
export function fetchWheel(): string {
  const folder = join(PROJECT, ".programs/bfcl");
  const wheel = join(folder, `bfcl_eval-${VERSION}-py3-none-any.whl`);

  if (!existsSync(wheel)) {
    const pip = ["-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps"];
    const flags = ["--only-binary", ":all:", "--python-version", "3.12", "--dest", folder];
    try {
      execFileSync(findProgram("python") ?? "python3", [...pip, ...flags, `bfcl-eval==${VERSION}`]);
    } catch (error) {
      throw new Error(`pip could not fetch BFCL. Give its wheel with --bfcl. ${error.message}`);
    }
  }
  const checksum = createHash("sha256").update(readFileSync(wheel)).digest("hex");
  if (checksum !== SHA_256)
    throw new Error(`${wheel} has the SHA-256 ${checksum}, not ${SHA_256}.`);
  return wheel;
}

/** Picks `count` prompts that need calls, and a fifth as many that need none, at even intervals. */
export function readPrompts(wheel: string, count: number): Prompt[] {
  const archive = readFileSync(wheel);

  function readLines(path: string) {
    const wanted = `bfcl_eval/data/${path}.json`;
    const file = unzipSync(archive, { filter: ({ name }) => name === wanted })[wanted];
    if (!file) throw new Error(`${wheel} has no ${wanted}.`);
    const lines = strFromU8(file).trim().split("\n");
    return lines.map((line) => JSON.parse(line));
  }

  const relevant = CATEGORIES.flatMap((category) => {
    const lines = readLines(`possible_answer/BFCL_v4_${category}`);
    const answers = new Map(lines.map(({ id, ground_truth }) => [id, ground_truth]));
    return readLines(`BFCL_v4_${category}`).map((entry) => toPrompt(entry, answers.get(entry.id)));
  });
  if (count > relevant.length) throw new Error(`--prompts can be at most ${relevant.length}.`);

  const irrelevant = readLines("BFCL_v4_irrelevance").map((entry) => toPrompt(entry, []));
  return [
    ...pickEvenly(relevant, count),
    ...pickEvenly(irrelevant, Math.ceil(count * IRRELEVANT_SHARE)),
  ];
}

function pickEvenly(prompts: Prompt[], count: number): Prompt[] {
  return Array.from(
    { length: count },
    (_, at) => prompts[Math.floor((at * prompts.length) / count)],
  );
}

function toPrompt({ id, question, function: functions }, answers: object[]): Prompt {
  return {
    id,
    messages: question[0],
    tools: functions.map(({ name, description, parameters }) => ({
      name: toToolName(name),
      description,
      parameters: toJsonSchema(parameters),
    })),
    expected: answers
      .flatMap((answer) => Object.entries(answer))
      .map(([name, values]) => ({ name: toToolName(name), arguments: values })),
  };
}

/** OpenAI's APIs allow no dot in a name, so BFCL's own runner replaces them too. */
const toToolName = (name: string) => name.replaceAll(".", "_");

function toJsonSchema({ type, properties, items, ...rest }) {
  const convert = ([name, schema]) => [name, toJsonSchema(schema)];
  return {
    type: type in JSON_TYPES ? JSON_TYPES[type] : type,
    properties: properties && Object.fromEntries(Object.entries(properties).map(convert)),
    items: items && toJsonSchema(items),
    ...rest,
  };
}
