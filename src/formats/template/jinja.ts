import { Template } from "@huggingface/jinja";
import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { messageOf } from "../../protocol/errors.ts";
import { inlineNumberTables } from "./number-tables.ts";
import { pythonStr } from "./python-text.ts";
import { expressionAround, nodeOfType, replaceNode, visit } from "./syntax-tree.ts";

export interface ChatTemplate {
  render(variables: JsonObject): string;
}

/**
 * Templates are written for Python's Jinja, which tolerates a missing value, or one of another
 * type, where the JavaScript library throws. Tool schemas are full of such values. So wherever a
 * template uses a value `x` in a loop, as a key, before `in`, as output or in one of these filters,
 * `x` is replaced by the expression given here.
 */
const IN_LOOP = "[] if x is string else x | default([])";
const AS_KEY = "x if x is string or x is number else ''";
const BEFORE_IN = "'\uffff' if x is undefined or (x is iterable and x is not string) else x";
const AS_OUTPUT = "'None' if x is none else x";
const IN_FILTER = new Map<unknown, string>([
  ["length", "x | default('')"],
  ["items", "x | default({})"],
  ...["string", "trim", "upper", "lower"].map((name) => [name, "__str([x])"] as const),
]);

/** The functions that those expressions call. Only a list's members reach one with their types. */
const FUNCTIONS = {
  __str: ([boxed]: unknown[]) => pythonStr(boxed),
  __map_upper: (list: unknown[]) => list.map((each) => pythonStr(each).toUpperCase()),
};

export function parseTemplate(source: string): ChatTemplate {
  try {
    const template = new Template(source);
    inlineNumberTables(template.parsed);
    visit(template.parsed, makeLenient);
    return { render: (variables) => template.render({ ...variables, ...FUNCTIONS }) };
  } catch (error) {
    throw new Error(
      `the chat template is not Jinja that can be read: ${messageOf(error)}. Set 'chat_template' ` +
        "to another, or 'protocol' to chat, so that the engine renders the prompts.",
    );
  }
}

function makeLenient(node: JsonObject): void {
  const { type, filter, iterable, property, operator } = node;

  for (const block of [node.body, node.alternate].filter(Array.isArray)) {
    for (const [at, statement] of block.entries()) {
      if (nodeOfType(statement, "Identifier")) block[at] = expressionAround(statement, AS_OUTPUT);
    }
  }

  if (type === "FilterExpression" && isJsonObject(filter)) {
    const expression = IN_FILTER.get(filter.value);
    if (expression) wrap(node, "operand", expression);
    else if (isMapUpper(filter))
      replaceNode(node, expressionAround(node.operand, "__map_upper(x)"));
  } else if (type === "For" && isJsonObject(iterable)) {
    if (iterable.type === "SelectExpression") wrap(iterable, "lhs", IN_LOOP);
    else wrap(node, "iterable", IN_LOOP);
  } else if (type === "MemberExpression" && node.computed && isJsonObject(property)) {
    if (!/Literal|Slice/.test(String(property.type))) wrap(node, "property", AS_KEY);
  } else if (type === "BinaryExpression" && isJsonObject(operator)) {
    if (operator.value === "in" || operator.value === "not in") wrap(node, "left", BEFORE_IN);
  }
}

/** The library's `map` takes no filter's name, and Gemma 4's template has `map('upper')`. */
function isMapUpper({ callee, args }: JsonObject): boolean {
  const name = Array.isArray(args) && nodeOfType(args[0], "StringLiteral")?.value;
  return nodeOfType(callee, "Identifier")?.value === "map" && name === "upper";
}

function wrap(node: JsonObject, field: string, expression: string): void {
  node[field] = expressionAround(node[field], expression);
}
