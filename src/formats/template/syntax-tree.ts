import { Template } from "@huggingface/jinja";
import { isJsonObject, type JsonObject } from "../../base/json.ts";

/** Visits children before their parent, so that nodes which `change` inserts are not visited. */
export function visit(node: unknown, change: (node: JsonObject) => void): void {
  if (typeof node !== "object" || node === null) return;
  for (const child of Object.values(node)) visit(child, change);
  if (isJsonObject(node)) change(node);
}

/** Parses a Jinja expression, and puts the node `x` wherever the expression names `x`. */
export function expressionAround(x: unknown, expression: string): unknown {
  const { body } = new Template(`{{ ${expression} }}`).parsed;
  substitute(body, x);
  return body[0];
}

function substitute(node: object, x: unknown): void {
  for (const [key, child] of Object.entries(node)) {
    if (isJsonObject(child) && child.value === "x") Reflect.set(node, key, x);
    else if (typeof child === "object" && child !== null) substitute(child, x);
  }
}

/** Turns a node into another one, without a need for its parent. */
export function replaceNode(node: JsonObject, replacement: unknown): void {
  for (const key of Object.keys(node)) delete node[key];
  Object.assign(node, replacement);
}

/** Returns the node if it has this type. */
export function nodeOfType(node: unknown, type: string): JsonObject | undefined {
  return isJsonObject(node) && node.type === type ? node : undefined;
}
