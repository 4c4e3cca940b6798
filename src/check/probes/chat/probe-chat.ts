import { UncheckableError } from "../../report/outcome.ts";
import type { ProbeReply } from "../endpoint.ts";
import { identifyEngine } from "../identify-engine.ts";
import { AMPLE_TOKENS, GREETING } from "../prompts.ts";
import { explainFirstRefusal, isSuccess } from "../refusals.ts";
import { conclusive, inconclusive, type ProbeSession, type Verdict } from "../session.ts";
import { type ChatAttempt, ChatClient, describeQuirks } from "./chat-client.ts";
import { probeCalls } from "./probe-calls.ts";
import { probeFields } from "./probe-fields.ts";
import { probeRoles, probeToolHistory } from "./probe-history.ts";
import { probeLongPrompt, probeTokenLimit } from "./probe-lengths.ts";
import { ReasoningProbes } from "./probe-reasoning.ts";

const RENAMED = { max_tokens: "max_completion_tokens" };
const NO_USAGE = { stream_options: "omit" };

/**
 * Runs the probes of a Chat engine, each with the settings that the earlier ones found. Returns the
 * settings as a YAML configuration file.
 */
export async function probeChat(session: ProbeSession): Promise<string> {
  const client = new ChatClient(session);
  let greeting: ChatAttempt | undefined;

  await session.run("text", async () => {
    const { attempt, trial } = await greet(client);
    greeting = attempt;
    return conclusive(trial ? `needs ${describeQuirks(trial)}` : "the engine answered");
  });
  if (!greeting)
    throw new UncheckableError(`the engine gave no whole answer: ${firstFailure(session)}.`);

  const first = greeting;
  const reasoning = new ReasoningProbes(client);
  let acceptsTools = false;
  let acceptsResults = false;

  await session.run("engine", () => probeEngine(client, first.reply));
  await session.run("reasoning", () => reasoning.probeForm(first));
  await session.run("token limit", () => probeTokenLimit(client));
  await session.run("calls", () =>
    probeCalls(client, () => {
      acceptsTools = true;
    }),
  );
  await session.run("tool history", async () => {
    const verdict = await probeToolHistory(client, acceptsTools);
    acceptsResults = verdict.isConclusive;
    return verdict;
  });
  await session.run("reasoning input", () => reasoning.probeReplay(acceptsResults));
  await session.run("role order", () => probeRoles(client, acceptsResults));
  await session.run("fields", () => probeFields(client, acceptsTools));
  await session.run("long prompt", () => probeLongPrompt(client));

  return client.settings.toYaml(session.endpoint.redact);
}

async function greet(client: ChatClient) {
  const trials = [RENAMED, NO_USAGE, { ...RENAMED, ...NO_USAGE }].map((fields) => ({ fields }));
  const request = { input: GREETING, max_output_tokens: AMPLE_TOKENS };
  const result = await client.attemptWithTrials("a plain request", request, trials);
  const { completion, reply, errorText } = result.attempt;
  if (completion) return result;

  throw new UncheckableError(
    isSuccess(reply) ? `at ${reply.url}, ${errorText}` : explainFirstRefusal(reply, "responses"),
  );
}

async function probeEngine(
  { session, settings }: ChatClient,
  greeting: ProbeReply,
): Promise<Verdict> {
  if (settings.profileName !== "default") return conclusive(`${settings.profileName}, by its host`);

  const engine = await identifyEngine(greeting, session.model, session);
  if (!engine) return inconclusive("nothing gives it away");

  settings.setProfile(engine.name, `Known by ${engine.evidence}.`);
  return conclusive(`${engine.name}, by ${engine.evidence}`);
}

function firstFailure({ outcomes: [outcome] }: ProbeSession): string | undefined {
  return outcome?.findings[0]?.message ?? outcome?.detail;
}
