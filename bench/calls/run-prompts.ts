import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { profileNameFor } from "../../src/backends/profiles.ts";
import { progress } from "../support/figures.ts";
import { HEADERS, startRouter } from "../support/router.ts";
import type { Prompt } from "./bfcl.ts";
import { startRecordingProxy } from "./recording-proxy.ts";
import { type Reply, readChatReply, readResponsesReply } from "./replies.ts";

export interface RunOptions {
  /** The root of the engine's API. */
  root: URL;
  apiKey?: string;
  model: string;
  maxTokens: number;
  protocol: string;
  profile?: string;
  /** Further flags for `callsign serve`. */
  routerFlags: string[];
  /** Takes the engine's raw replies, and `trials.jsonl`. */
  folder: string;
}

/** What came of one prompt, straight from the engine and through Callsign. */
export interface Trial {
  prompt: Prompt;
  straight: Reply;
  routed: Reply;
  /** The engine's replies to Callsign. They can be read only if its protocol is `chat`. */
  attempts?: Reply[];
  /** Whether Callsign's first request equalled the straight one, and so got the same reply. */
  isPaired: boolean;
  /** How often Callsign counted each kind of repair. */
  repairs: Record<string, number>;
}

/** Sends each prompt to the engine's Chat Completions route, and then to Callsign's Responses route. */
export async function runPrompts(prompts: Prompt[], options: RunOptions): Promise<Trial[]> {
  const { root, apiKey, protocol, folder } = options;
  const proxy = await startRecordingProxy({ root, apiKey, folder: join(folder, "replies") });
  const router = await startRouter([
    ...["--upstream", `${proxy.url}/chat/completions`, "--protocol", protocol],
    // The proxy hides the host by which Callsign would choose a profile.
    ...["--profile", options.profile ?? profileNameFor(root, "chat")],
    ...options.routerFlags,
  ]);
  const log = join(folder, "trials.jsonl");
  const trials: Trial[] = [];
  writeFileSync(log, "");

  async function runPrompt(prompt: Prompt): Promise<Trial> {
    const body = JSON.stringify(toChatRequest(prompt, options));
    await (await fetch(`${proxy.url}/chat/completions`, { method: "POST", body })).text();
    const straight = proxy.take().at(-1);
    if (trials.length === 0 && straight.status !== 200) {
      throw new Error(`The first prompt got ${straight.status}: ${straight.body.slice(0, 500)}`);
    }

    const before = await readRepairs(router.origin);
    const routed = await router.post(toResponsesRequest(prompt, options));
    const routedBody = await routed.text();
    const exchanges = proxy.take();

    return {
      prompt,
      straight: readChatReply(straight),
      routed: readResponsesReply({ status: routed.status, body: routedBody }),
      attempts: protocol === "chat" ? exchanges.map(readChatReply) : undefined,
      isPaired: exchanges[0]?.digest === straight.digest,
      repairs: await readRepairs(router.origin, before),
    };
  }

  try {
    for (const prompt of prompts) {
      trials.push(await runPrompt(prompt));
      appendFileSync(log, `${JSON.stringify(trials.at(-1))}\n`);
      if (trials.length % 10 === 0) progress(`${trials.length} of ${prompts.length} prompts`);
    }
    return trials;
  } finally {
    proxy.stop();
    await router.stop();
  }
}

function toChatRequest({ messages, tools }: Prompt, { model, maxTokens }: RunOptions) {
  return {
    model,
    messages,
    tools: tools.map((tool) => ({ type: "function", function: tool })),
    temperature: 0,
    max_tokens: maxTokens,
    stream: true,
    stream_options: { include_usage: true },
  };
}

function toResponsesRequest({ messages, tools }: Prompt, { model, maxTokens }: RunOptions) {
  return {
    model,
    input: messages,
    tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })),
    temperature: 0,
    max_output_tokens: maxTokens,
    stream: true,
    store: false,
  };
}

/** Reads the counts of repairs from Callsign's metrics, less those in `before`. */
async function readRepairs(origin: string, before: Trial["repairs"] = {}) {
  const metrics = await (await fetch(`${origin}/metrics`, { headers: HEADERS })).text();
  const counts = [...metrics.matchAll(/^callsign_repairs_total\{.*kind="(\w+)".*\} (\d+)$/gm)]
    .map(([, kind, count]) => [kind, Number(count) - (before[kind] ?? 0)] as const)
    .filter(([, count]) => count > 0);
  return Object.fromEntries(counts);
}
