import * as z from "zod";
import { jsonObject, lenient, optional } from "../../../base/zod-schemas.ts";

// Google leaves out a field whose value is zero, false or empty.

const count = lenient(z.int().nonnegative());

/** One value of a call's arguments, or a piece of a string. Only Vertex streams arguments so. */
const partialArgument = z.object({
  jsonPath: z.string(),
  stringValue: z.string().optional(),
  numberValue: z.number().optional(),
  boolValue: z.boolean().optional(),
  nullValue: z.unknown().optional(),
  willContinue: optional(z.boolean()),
});

const functionCall = z.object({
  id: optional(z.string()),
  name: optional(z.string()),
  args: optional(jsonObject),
  partialArgs: optional(z.array(partialArgument)),
  willContinue: optional(z.boolean()),
});

const part = z.object({
  text: optional(z.string()),
  thought: optional(z.boolean()),
  thoughtSignature: optional(z.string()),
  functionCall: optional(functionCall),
  inlineData: optional(jsonObject),
  fileData: optional(jsonObject),
  toolCall: optional(jsonObject),
  toolResponse: optional(jsonObject),
  executableCode: optional(jsonObject),
  codeExecutionResult: optional(jsonObject),
});

const grounding = z.object({
  webSearchQueries: lenient(z.array(z.string())),
  groundingChunks: lenient(
    z.array(z.object({ web: lenient(z.object({ uri: z.string(), title: lenient(z.string()) })) })),
  ),
  groundingSupports: lenient(
    z.array(
      z.object({
        segment: lenient(z.object({ startIndex: count, text: z.string() })),
        groundingChunkIndices: lenient(z.array(z.int())),
      }),
    ),
  ),
});

const scoredToken = z
  .object({ token: z.string().default(""), logProbability: z.number().default(0) })
  .transform(({ token, logProbability }) => ({
    token,
    logprob: logProbability,
    bytes: [...Buffer.from(token)],
  }));

const logprobs = z
  .object({
    chosenCandidates: z.array(scoredToken),
    topCandidates: lenient(z.array(z.object({ candidates: lenient(z.array(scoredToken)) }))),
  })
  .transform(({ chosenCandidates, topCandidates }) =>
    chosenCandidates.map((chosen, at) => ({
      ...chosen,
      top_logprobs: topCandidates?.[at]?.candidates ?? [],
    })),
  );

const candidate = z.object({
  index: count,
  content: optional(z.object({ parts: optional(z.array(part)) })),
  finishReason: optional(z.string()),
  finishMessage: lenient(z.string()),
  continuationToken: optional(z.string()),
  groundingMetadata: lenient(grounding),
  logprobsResult: lenient(logprobs),
});

/** A whole reply, or one frame of a stream, which has the same shape but only the new parts. */
export const frameSchema = z.object({
  candidates: optional(z.array(candidate)),
  promptFeedback: optional(z.object({ blockReason: optional(z.string()) })),
  usageMetadata: lenient(
    z.object({
      promptTokenCount: count,
      cachedContentTokenCount: count,
      toolUsePromptTokenCount: count,
      candidatesTokenCount: count,
      thoughtsTokenCount: count,
      serviceTier: lenient(z.string()),
    }),
  ),
});

export type GeminiFrame = z.output<typeof frameSchema>;
export type Candidate = z.output<typeof candidate>;
export type CandidatePart = z.output<typeof part>;
export type FunctionCallPiece = z.output<typeof functionCall>;
export type PartialArgument = z.output<typeof partialArgument>;
export type Grounding = z.output<typeof grounding>;
