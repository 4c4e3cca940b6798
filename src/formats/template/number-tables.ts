import type { JsonObject } from "../../base/json.ts";
import { expressionAround, nodeOfType, replaceNode, visit } from "./syntax-tree.ts";

type Row = [key: number, value: number];

/**
 * The Jinja library has no dictionaries with numbers as keys, and Seed's template keeps a constant
 * table in one. This writes such a table out where it is sorted or where a constant is looked up in
 * it. A table that is used in another way stays, so that rendering fails and is never wrong.
 */
export function inlineNumberTables(program: unknown): void {
  visit(program, (node) => {
    const name = node.type === "Set" && nameOf(node.assignee);
    const rows = name ? rowsOf(node.value) : undefined;
    if (!rows) return;

    let otherUses = 0;
    const uses: [JsonObject, string][] = [];
    visit(program, (each) => {
      if (each !== node.assignee && nameOf(each) === name) otherUses++;
      const inlined = nameOf(each.operand ?? each.object) === name && inline(each, rows);
      if (inlined) uses.push([each, inlined]);
    });
    if (otherUses > uses.length) return;

    for (const [use, inlined] of uses) replaceNode(use, expressionAround(undefined, inlined));
    node.value = expressionAround(undefined, "none");
  });
}

/** Returns the literal that a use of the table comes to. */
function inline({ filter, property }: JsonObject, rows: Row[]): string | undefined {
  if (nameOf(filter) === "dictsort") return JSON.stringify(rows.toSorted(([a], [b]) => a - b));
  return rows.findLast(([key]) => key === integerOf(property))?.[1].toString();
}

function rowsOf(node: unknown): Row[] | undefined {
  const entries = nodeOfType(node, "ObjectLiteral")?.value;
  if (!(entries instanceof Map) || entries.size === 0) return undefined;

  const rows = [...entries].map(([key, value]): Row => [integerOf(key), integerOf(value)]);
  return rows.flat().some(Number.isNaN) ? undefined : rows;
}

const nameOf = (node: unknown) => nodeOfType(node, "Identifier")?.value;

/** Returns NaN for any node but an integer literal. */
const integerOf = (node: unknown) => Number(nodeOfType(node, "IntegerLiteral")?.value);
