import * as z from "zod";
import type { JsonObject } from "../../../base/json.ts";
import { dispatch, listOf } from "../../../base/zod-schemas.ts";
import { clientId, type InputItem, inputItems } from "../../../protocol/items.ts";
import { checkRawItemCount, type Limits } from "../../../protocol/limits.ts";
import { parseOrRefuse } from "../../../protocol/parse.ts";

function only<Shape extends z.ZodRawShape>(shape: Shape) {
  const fields = Object.keys(shape).map((name) => `'${name}'`);
  const fault = `expected no such field, as only ${fields.join(", ")} are allowed`;

  return z.looseObject(shape).superRefine((value, context) => {
    const extra = Object.keys(value).find((name) => !Object.hasOwn(shape, name));
    if (extra === undefined) return;
    context.addIssue({ code: "custom", message: fault, path: [extra], input: value[extra] });
  });
}

const text = z.string();
const parts = listOf(z.looseObject({ type: z.enum(["input_text", "input_image", "input_file"]) }));

const userMessages = listOf(
  only({
    type: z.literal("message").optional(),
    role: z.literal("user"),
    content: dispatch((value) => (Array.isArray(value) ? parts : text)),
  }),
).refine((messages) => messages.length > 0, "expected at least one message");

const steer = only({
  type: z.string(),
  previous_response_id: clientId,
  input: z.preprocess(
    (input) => (typeof input === "string" ? [{ role: "user", content: input }] : input),
    userMessages,
  ),
});

const items = z.object({ input: inputItems });

/** The messages of a `response.steer`. It throws for one that holds anything else. */
export function parseSteer(frame: JsonObject, limits: Limits): InputItem[] {
  checkRawItemCount(frame, limits, "context_items", "input");
  return parseOrRefuse(items, parseOrRefuse(steer, frame)).input;
}
