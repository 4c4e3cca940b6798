import type { Piece } from "../encoding/vocabulary.ts";
import type { Constraint, Span } from "./constraint.ts";
import { literal, SchemaGrammar } from "./schema-grammar.ts";

/**
 * Translates a constraint into GBNF, llama.cpp's grammar language. Markers are matched by token id,
 * so that no text can pass for one.
 */
export function toGbnf({ reasoning, choices, separator }: Constraint): string {
  const json = new SchemaGrammar();

  function ruleOf({ begin, schema, end }: Span): string {
    const body = schema ? json.add(schema) : textBefore(end[0]);
    return `(${sequenceOf(begin)} ${body} ${sequenceOf(end)})`;
  }

  const opening = reasoning ? `${ruleOf(reasoning)}${reasoning.isOptional ? "?" : ""} ` : "";
  const more = separator ? ` (${sequenceOf(separator)} choice)*` : "";
  const choice = choices.map(ruleOf).join(" | ");
  return [`root ::= ${opening}choice${more}`, `choice ::= ${choice}`, ...json.rules, ""].join("\n");
}

function sequenceOf(pieces: Piece[]): string {
  return pieces
    .map((piece) => (typeof piece === "string" ? literal(piece) : `<[${piece.id}]>`))
    .join(" ");
}

/** Returns an expression that matches any text that does not contain `closer`. */
function textBefore(closer: Piece | undefined): string {
  if (closer === undefined) return ".*";
  if (typeof closer !== "string") return `!<[${closer.id}]>*`;

  // Each proper prefix of the closer must be followed by another such prefix, by a character that
  // does not continue it, or by the end of the text.
  const [first = "", ...others] = closer;
  const prefixes = others.map((_, at) => literal(first + others.slice(0, at).join("")));
  const mismatches = others.map((next, at) => `${prefixes[at]} ${noneOf(first, next)}`);
  if (others.length === 0) return `${noneOf(first)}*`;

  const restarts = `(${prefixes.join(" | ")})*`;
  return `(${noneOf(first)} | ${restarts} (${mismatches.join(" | ")}))* ${restarts}`;
}

function noneOf(...characters: string[]): string {
  const codes = characters.map((each) => each.codePointAt(0)?.toString(16).padStart(8, "0"));
  return `[^${codes.map((code) => `\\U${code}`).join("")}]`;
}
