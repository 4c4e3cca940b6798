import { Template } from "@huggingface/jinja";
import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { messageOf } from "../../protocol/errors.ts";

/**
 * Templates are written for Python's Jinja, which tolerates a missing or null value where the
 * JavaScript library throws. Tool schemas are full of such values. So wherever a template uses a
 * value `x` in a loop, as a key or in one of these filters, `x` is replaced by the expression given
 * here.
 */
const IN_LOOP = "[] if x is string else x | default([])";
const AS_KEY = "x if x is string or x is number else ''";
const IN_FILTER = new Map<unknown, string>([
  ["trim", "'None' if x is none else x | default('')"],
  ["length", "x | default('')"],
  ["items", "x | default({})"],
  [
    "string",
    "'None' if x is none else 'True' if x is true else 'False' if x is false else x | default('')",
  ],
]);

export function parseTemplate(source: string): Template {
  try {
    const template = new Template(source);
    visit(template.parsed, makeLenient);
    return template;
  } catch (error) {
    throw new Error(`the chat template is not Jinja that can be read: ${messageOf(error)}`);
  }
}

function makeLenient(node: JsonObject): void {
  const { type, filter, iterable, property } = node;

  if (type === "FilterExpression" && isJsonObject(filter)) {
    const expression = IN_FILTER.get(filter.value);
    if (expression) wrap(node, "operand", expression);
  } else if (type === "For" && isJsonObject(iterable)) {
    if (iterable.type === "SelectExpression") wrap(iterable, "lhs", IN_LOOP);
    else wrap(node, "iterable", IN_LOOP);
  } else if (type === "MemberExpression" && node.computed && isJsonObject(property)) {
    if (!/Literal|Slice/.test(String(property.type))) wrap(node, "property", AS_KEY);
  }
}

function wrap(node: JsonObject, field: string, expression: string): void {
  const [wrapper] = new Template(`{{ ${expression} }}`).parsed.body;
  const wrapped = node[field];
  visit(wrapper, (each) => {
    for (const [name, child] of Object.entries(each)) {
      if (isJsonObject(child) && child.value === "x") each[name] = wrapped;
    }
  });
  node[field] = wrapper;
}

/** Visits children before their parent, so that nodes which `change` inserts are not visited. */
function visit(node: unknown, change: (node: JsonObject) => void): void {
  if (typeof node !== "object" || node === null) return;
  for (const child of Object.values(node)) visit(child, change);
  if (isJsonObject(node)) change(node);
}
