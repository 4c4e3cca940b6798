import { isJsonObject, type JsonObject } from "../../base/json.ts";
import type { RecordingBounds } from "../events/read-events.ts";
import { isNonEmptyString, listOf, objectOf } from "../json.ts";
import { show } from "../report/describe.ts";
import type { ReportFinding } from "../report/finding.ts";
import { TrackedChoice } from "./tracked-choice.ts";

const TOTALS = ["prompt_tokens", "completion_tokens", "total_tokens"];

interface Chunk {
  position: number;
  body: JsonObject;
}

/** Whether a frame reports a failure. Some providers put the error into an ordinary chunk. */
export const isErrorChunk = (value: unknown) => Boolean(objectOf(value).error);

/** Checks the parsed chunks of one Chat Completions stream, and never throws. */
export function checkChunks(
  values: readonly unknown[],
  report: ReportFinding,
  { isCut = false }: RecordingBounds = {},
): void {
  const failedAt = values.findIndex(isErrorChunk);
  const chunks = readChunks(failedAt === -1 ? values : values.slice(0, failedAt), report);

  checkFields(chunks, report);
  const choices = trackChoices(chunks, report);

  if (failedAt !== -1) {
    checkFailure(values, failedAt, report);
    return;
  }

  for (const choice of choices.values()) choice.finish(values.length, isCut);
  if (isCut) return;

  const indexes = [...choices.keys()];
  if (indexes.length === 0) {
    report("chat-finish-present", values.length, "the reply has no choice");
  } else if (indexes.some((_, index) => !choices.has(index))) {
    const message = `expected choices numbered from 0, got the indexes ${show(indexes)}`;
    report("chat-choice-index", values.length, message);
  }
}

/** Checks a completion that was not streamed, as a stream of one chunk that holds all of it. */
export function checkCompletion(completion: JsonObject, report: ReportFinding): void {
  const choices = listOf(completion.choices)
    .map(objectOf)
    .map((choice) => {
      const message = objectOf(choice.message);
      const calls = listOf(message.tool_calls).map((call, index) => ({ ...objectOf(call), index }));

      return { ...choice, delta: { ...message, tool_calls: calls } };
    });

  checkChunks([{ ...completion, choices }], report);
}

function readChunks(values: readonly unknown[], report: ReportFinding): Chunk[] {
  return values.flatMap((body, position) => {
    if (isJsonObject(body) && Array.isArray(body.choices) && body.choices.every(isJsonObject)) {
      return { position, body };
    }
    report("chat-chunk", position, `expected an object with a list of choices, got ${show(body)}`);
    return [];
  });
}

/** Each fault of a field is reported once, because a server repeats it in every chunk. */
function checkFields(chunks: readonly Chunk[], report: ReportFinding): void {
  // Azure sends the results of its content filter in chunks whose other fields are empty.
  const own = chunks.filter(({ body }) => body.id !== "" || body.object !== "");
  const identified = own.filter(({ body }) => isNonEmptyString(body.id));
  const firstId = identified[0]?.body.id;

  const incomplete = own.find(({ body }) => missingField(body));
  if (incomplete) {
    const field = missingField(incomplete.body) ?? "";
    report("chat-fields", incomplete.position, `${field} is ${show(incomplete.body[field])}`);
  }

  const renamed = identified.find(({ body }) => body.id !== firstId);
  if (renamed) {
    const message = `the id was ${show(firstId)}, now ${show(renamed.body.id)}`;
    report("chat-id-stable", renamed.position, message);
  }

  const counted = chunks.findLast(({ body }) => body.usage);
  const usage = objectOf(counted?.body.usage);
  const total = TOTALS.find((name) => typeof usage[name] !== "number");
  if (counted && total) {
    const message = `expected a count in usage.${total}, got ${show(usage[total])}`;
    report("chat-usage", counted.position, message);
  }
}

function missingField(body: JsonObject): string | undefined {
  if (typeof body.created !== "number") return "created";
  return ["id", "object", "model"].find((field) => !isNonEmptyString(body[field]));
}

function trackChoices(chunks: readonly Chunk[], report: ReportFinding) {
  const choices = new Map<unknown, TrackedChoice>();

  for (const { position, body } of chunks) {
    for (const choice of listOf(body.choices).map(objectOf)) {
      const tracked = choices.get(choice.index) ?? new TrackedChoice(choice.index, report);

      choices.set(choice.index, tracked);
      tracked.add(choice, position);
    }
  }
  return choices;
}

function checkFailure(values: readonly unknown[], position: number, report: ReportFinding): void {
  const { error } = objectOf(values[position]);

  if (!isNonEmptyString(objectOf(error).message)) {
    report("chat-error-form", position, `expected an error with a message, got ${show(error)}`);
  }
  if (position + 1 < values.length) {
    report("chat-error-last", position + 1, `${show(values[position + 1])} follows the error`);
  }
}
