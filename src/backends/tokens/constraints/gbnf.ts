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

  // Any number of beginnings of the closer, each of which then goes another way.
  const detours = [...closer].map(
    (character, at) => `${literal(closer.slice(0, at))} [^${character.replace(/[\\[\]]/, "\\$&")}]`,
  );
  return `(${detours.join(" | ")})*`;
}
