import { argumentsSchema } from "../../protocol/tools.ts";
import {
  type Constraint,
  type Demand,
  demandOf,
  functionsOf,
  type Span,
} from "../constraints/constraint.ts";
import { EncoderThread } from "../encoding/encoder-thread.ts";
import type { Format } from "../format.ts";
import { encodeTranscript } from "./encode-transcript.ts";
import { MARKERS } from "./markers.ts";
import { HarmonyParser } from "./parser.ts";
import { renderTranscript } from "./render-transcript.ts";

const { channel, constrain, end, message, start } = MARKERS;

/** Not `<|end|>`, which would end the reply after its reasoning. */
const STOP_IDS = [MARKERS.return.id, MARKERS.call.id];

/** The format of gpt-oss. Its vocabulary comes with the package. */
export async function loadHarmony(): Promise<Format> {
  return {
    vocabulary: await EncoderThread.current.load("harmony", (jobs) => jobs.loadHarmony()),

    async render(call, order, repaired) {
      const transcript = renderTranscript(call, repaired);
      const demand = demandOf(call);
      const names = new Set(functionsOf(call).map(({ name }) => name));

      return {
        ids: await encodeTranscript(transcript, order),
        stopIds: STOP_IDS,
        constraint: demand && constraintFor(demand),
        openParser: (output) => new HarmonyParser(output, names),
      };
    },
  };
}

/** The spans leave out the stop tokens: engines allow those only once a grammar has ended. */
function constraintFor({ tools, answer }: Demand): Constraint {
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

  const thought = { begin: [channel, "analysis", message], end: [end, start, "assistant"] };
  return { thought: { ...thought, isOptional: true }, choices };
}
