import { Uncheckable } from "../../outcome.ts";
import { AMPLE_TOKENS, GREETING } from "../prompts.ts";
import { explainFirstRefusal, isSuccess } from "../refusals.ts";
import { type Session, shown } from "../session.ts";
import { type Attempt, ChatClient, describeQuirks } from "./chat-client.ts";
import { identifyEngine } from "./identify-engine.ts";
import { probeCalls } from "./probe-calls.ts";
import { probeFields } from "./probe-fields.ts";
import { probeRoles, probeToolHistory } from "./probe-history.ts";
import { probeLongPrompt, probeTokenLimit } from "./probe-lengths.ts";
import { ReasoningProbes } from "./probe-reasoning.ts";

const RENAMED = { max_tokens: "max_completion_tokens" };
const NO_USAGE = { stream_options: "omit" };

/** Each probe runs with the settings that those before it found. Returns them all, as YAML. */
export async function probeChat(session: Session): Promise<string> {
  const client = new ChatClient(session);
  let greeting: Attempt | undefined;

  await session.run("text", async () => {
    const { attempt, trial } = await greet(client);
    greeting = attempt;
    return shown(trial ? `needs ${describeQuirks(trial)}` : "the engine answered");
  });
  if (!greeting) throw new Uncheckable(`the engine gave no whole answer: ${whyNot(session)}.`);

  const first = greeting;
  const reasoning = new ReasoningProbes(client);
  let takesTools = false;
  let takesResults = false;

  await session.run("engine", () => identifyEngine(client, first.answer));
  await session.run("reasoning", () => reasoning.probeForm(first));
  await session.run("token limit", () => probeTokenLimit(client));
  await session.run("calls", () =>
    probeCalls(client, () => {
      takesTools = true;
    }),
  );
  await session.run("tool history", async () => {
    const verdict = await probeToolHistory(client, takesTools);
    takesResults = verdict.wasShown;
    return verdict;
  });
  await session.run("reasoning input", () => reasoning.probeReplay(takesResults));
  await session.run("role order", () => probeRoles(client, takesResults));
  await session.run("fields", () => probeFields(client, takesTools));
  await session.run("long prompt", () => probeLongPrompt(client));

  return client.settings.toYaml(session.endpoint.hide);
}

async function greet(client: ChatClient) {
  const trials = [RENAMED, NO_USAGE, { ...RENAMED, ...NO_USAGE }].map((fields) => ({ fields }));
  const request = { input: GREETING, max_output_tokens: AMPLE_TOKENS };
  const settled = await client.settle("a plain request", request, trials);
  const { completion, answer, trouble } = settled.attempt;
  if (completion) return settled;

  throw new Uncheckable(
    isSuccess(answer) ? `at ${answer.place}, ${trouble}` : explainFirstRefusal(answer, "responses"),
  );
}

function whyNot({ outcomes: [outcome] }: Session): string | undefined {
  return outcome?.findings[0]?.message ?? outcome?.detail;
}
