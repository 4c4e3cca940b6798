import type { Piece } from "../encoding/vocabulary.ts";
import type { Constraint, Span } from "./constraint.ts";
import { literal, SchemaGrammar } from "./schema-grammar.ts";

/** A constraint as a llama.cpp grammar. Markers go by their ids, so no text can pass for one. */
export function toGbnf({ thought, choices, separator }: Constraint): string {
  const json = new SchemaGrammar();

  function ruleOf({ begin, schema, end }: Span): string {
    const body = schema ? json.add(schema) : textBefore(end[0]);
    return `(${sequenceOf(begin)} ${body} ${sequenceOf(end)})`;
  }

  const opening = thought ? `${ruleOf(thought)}${thought.isOptional ? "?" : ""} ` : "";
  const more = separator ? ` (${sequenceOf(separator)} choice)*` : "";
  const choice = choices.map(ruleOf).join(" | ");
  return [`root ::= ${opening}choice${more}`, `choice ::= ${choice}`, ...json.rules, ""].join("\n");
}

function sequenceOf(pieces: Piece[]): string {
  return pieces
    .map((piece) => (typeof piece === "string" ? literal(piece) : `<[${piece.id}]>`))
    .join(" ");
}

function textBefore(closer: Piece | undefined): string {
  if (closer === undefined) return ".*";
  if (typeof closer !== "string") return `!<[${closer.id}]>*`;

  // A beginning of the closer either begins again, or goes another way, or ends the text.
  const [first = "", ...others] = closer;
  const beginnings = others.map((_, at) => literal(first + others.slice(0, at).join("")));
  const detours = others.map((next, at) => `${beginnings[at]} ${noneOf(first, next)}`);
  if (others.length === 0) return `${noneOf(first)}*`;

  const restarts = `(${beginnings.join(" | ")})*`;
  return `(${noneOf(first)} | ${restarts} (${detours.join(" | ")}))* ${restarts}`;
}

function noneOf(...characters: string[]): string {
  const codes = characters.map((each) => each.codePointAt(0)?.toString(16).padStart(8, "0"));
  return `[^${codes.map((code) => `\\U${code}`).join("")}]`;
}
