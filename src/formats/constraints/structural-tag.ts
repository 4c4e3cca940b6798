import type { JsonObject } from "../../base/json.ts";
import { type Piece, textOfPieces } from "../encoding/vocabulary.ts";
import type { Constraint, Span } from "./constraint.ts";

const ANY_TEXT = { type: "any_text" };

/**
 * Translates a constraint into XGrammar's structural tag, which SGLang and vLLM accept. It uses
 * only what older versions support: they have no `optional`, and allow free text only before an end
 * tag or as the last element.
 */
export function toStructuralTag({ reasoning, choices, separator }: Constraint): string {
  const reply = separator
    ? {
        type: "tags_with_separator",
        tags: choices.map(tagOf),
        separator: textOfPieces(separator),
        at_least_one: true,
      }
    : combine("or", choices.map(formatOf));

  const reasoningFirst = reasoning && combine("sequence", [formatOf(reasoning), reply]);
  const format = reasoning?.isOptional ? combine("or", [reasoningFirst, reply]) : reasoningFirst;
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
  return { type: "tag", begin: textOfPieces(begin), content, end: textOfPieces(end) };
}

function literal(pieces: Piece[]): JsonObject[] {
  return pieces.length > 0 ? [{ type: "const_string", value: textOfPieces(pieces) }] : [];
}

function combine(type: "sequence" | "or", elements: unknown[]): unknown {
  return elements.length === 1 ? elements[0] : { type, elements };
}
