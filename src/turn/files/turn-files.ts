import type { ModelCall } from "../backend.ts";
import type { Route } from "../failover.ts";
import type { Entry } from "../history/entry.ts";
import type { TurnContext } from "../ports.ts";
import { filePartsIn, newFileParts, replaceParts } from "./file-parts.ts";
import { RequestFiles, type TextRetry } from "./request-files.ts";

// A stored history keeps each file as the client gave it. These functions make the copy for an upstream.

type Prompt = Pick<ModelCall, "steps" | "signal" | "givenParts">;

/** Only a turn that has files gets an entry. */
const FILES = new WeakMap<TurnContext, RequestFiles>();

/** Refuses an unknown id in a turn's new input, before anything is written or sent. */
export async function checkNewFiles(input: Entry[], turn: TurnContext): Promise<void> {
  const parts = newFileParts(input);
  const fitter = turn.failover.route.capabilities.files;
  if (parts.size === 0 || !fitter) return;

  const files = new RequestFiles(turn, { newParts: parts, param: "input" });
  FILES.set(turn, files);
  await files.checkNew(fitter);
}

/** Gives each file of a prompt the form that the route's upstream takes. */
export async function withFiles<Given extends Prompt>(
  prompt: Given,
  route: Route,
  turn: TurnContext,
): Promise<Given> {
  const parts = filePartsIn(prompt.steps);
  const fitter = route.capabilities.files;
  if (parts.length === 0 || !fitter) return prompt;

  const files = FILES.get(turn) ?? new RequestFiles(turn, { newParts: new Map(), param: "input" });
  FILES.set(turn, files);
  const replacements = await files.replacementsFor(parts, fitter, prompt.signal);
  const givenParts = new Map([...replacements].map(([given, sent]) => [sent, given]));
  return { ...prompt, steps: replaceParts(prompt.steps, replacements), givenParts };
}

/** The call with its documents as text, if the error is a refusal that they may have caused. */
export async function withFilesAsText(
  error: unknown,
  call: ModelCall,
  route: Route,
  turn: TurnContext,
): Promise<TextRetry<ModelCall>> {
  return FILES.get(turn)?.retryWithText(error, () => withFiles(call, route, turn)) ?? { error };
}
