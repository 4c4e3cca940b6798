import type { JsonObject } from "../../base/json.ts";
import { type Piece, spell } from "../encoding/vocabulary.ts";
import type { Constraint, Span } from "./constraint.ts";

const ANY_TEXT = { type: "any_text" };

/**
 * A constraint as XGrammar's structural tag, which SGLang and vLLM take. It keeps to what older
 * versions accept: they have no `optional`, and take free text only before an end or at the last.
 */
export function toStructuralTag({ thought, choices, separator }: Constraint): string {
  const reply = separator
    ? {
        type: "tags_with_separator",
        tags: choices.map(tagOf),
        separator: spell(separator),
        at_least_one: true,
      }
    : combine("or", choices.map(formatOf));

  const thoughtFirst = thought && combine("sequence", [formatOf(thought), reply]);
  const format = thought?.isOptional ? combine("or", [thoughtFirst, reply]) : thoughtFirst;
  return JSON.stringify({ type: "structural_tag", format: format ?? reply });
}

function formatOf(span: Span): unknown {
  if (span.schema) return tagOf(span);

  const [closer, ...after] = span.end;
  if (closer) return combine("sequence", [tagOf({ ...span, end: [closer] }), ...literal(after)]);
  return combine("sequence", [...literal(span.begin), { type: "regex", pattern: "[\\s\\S]*" }]);
}

function tagOf({ begin, schema, end }: Span): JsonObject {
  const content = schema ? { type: "json_schema", json_schema: schema } : ANY_TEXT;
  return { type: "tag", begin: spell(begin), content, end: spell(end) };
}

function literal(pieces: Piece[]): JsonObject[] {
  return pieces.length > 0 ? [{ type: "const_string", value: spell(pieces) }] : [];
}

function combine(type: "sequence" | "or", elements: unknown[]): unknown {
  return elements.length === 1 ? elements[0] : { type, elements };
}
