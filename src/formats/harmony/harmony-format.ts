import { argumentsSchema } from "../../protocol/tools.ts";
import {
  type Constraint,
  functionsOf,
  type Requirements,
  requirementsOf,
  type Span,
} from "../constraints/constraint.ts";
import { EncoderThread } from "../encoding/encoder-thread.ts";
import type { Format } from "../format.ts";
import { encodeTranscript } from "./encode-transcript.ts";
import { MARKERS } from "./markers.ts";
import { HarmonyParser } from "./parser.ts";
import { renderTranscript } from "./render-transcript.ts";

const { channel, constrain, end, message, start } = MARKERS;

/** `<|end|>` is not a stop token, because it would end the reply after its reasoning. */
const STOP_IDS = [MARKERS.return.id, MARKERS.call.id];

/** Loads Harmony, the format of gpt-oss. It needs no files, as its vocabulary is bundled. */
export async function loadHarmony(): Promise<Format> {
  return {
    vocabulary: await EncoderThread.current.load("harmony", (jobs) => jobs.loadHarmony()),

    async render(call, options, repaired) {
      const transcript = renderTranscript(call, repaired);
      const continuesAnswer = Boolean(transcript.prefill);
      // A grammar begins with a message's header, which a prefill has already passed.
      const requirements = continuesAnswer ? undefined : requirementsOf(call);
      const names = new Set(functionsOf(call).map(({ name }) => name));

      return {
        ids: await encodeTranscript(transcript, options),
        stopIds: STOP_IDS,
        constraint: requirements && constraintFor(requirements),
        openParser: (output) => new HarmonyParser(output, names, continuesAnswer),
      };
    },
  };
}

/** The spans omit the stop tokens, because engines allow those only after a grammar has ended. */
function constraintFor({ tools, answer }: Requirements): Constraint {
  const json = [constrain, "json", message];
  const choices = tools.map(
    (tool): Span => ({
      begin: [channel, `commentary to=functions.${tool.name} `, ...json],
      schema: argumentsSchema(tool),
      end: [],
    }),
  );

  const schema = answer === "text" ? undefined : answer;
  if (answer) choices.push({ begin: [channel, "final", message], schema, end: [] });
  if (schema) choices.push({ begin: [channel, "final ", ...json], schema, end: [] });

  const reasoning = { begin: [channel, "analysis", message], end: [end, start, "assistant"] };
  return { reasoning: { ...reasoning, isOptional: true }, choices };
}
