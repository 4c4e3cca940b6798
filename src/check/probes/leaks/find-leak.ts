import { openCallScanner } from "../../../formats/families/call-scanner.ts";
import type { NamedSyntax } from "../../../formats/families/family.ts";
import { syntaxNamed } from "../../../formats/families/scanner/syntaxes.ts";
import { TOOL, TOOL_NAME } from "../prompts.ts";

/** A call that came back as the model wrote it, because the engine did not parse it. */
export interface Leak {
  place: "content" | "reasoning";
  /** The text from where the call begins. */
  markup: string;
  /** The family whose syntax the call is in. It is unknown if the call is malformed. */
  family?: NamedSyntax;
}

/** Matches the start of a call even if the rest is malformed, but not prose that names the tool. */
const CALL_START = new RegExp(
  [
    "<tool_call>|\\[TOOL_CALLS\\]|<\\|python_tag\\|>|<[|｜]tool.calls?.(section.)?begin",
    `(<function=|to=functions\\.|"name":\\s*"|^\\s*\\[)${TOOL_NAME}`,
  ].join("|"),
);

/**
 * Looks for a call of the probes' tool in a reply that has no structured one. A model may draft a
 * call while it reasons, so there only a whole call at the very end counts.
 */
export function findLeak(content: string, reasoning: string): Leak | undefined {
  const whole = findWholeCall(content, "content") ?? findWholeCall(reasoning, "reasoning");
  if (whole) return whole;

  const at = content.search(CALL_START);
  return at === -1 ? undefined : { place: "content", markup: content.slice(at) };
}

function findWholeCall(text: string, place: Leak["place"]): Leak | undefined {
  const scanner = openCallScanner({
    findTool: (name) => (name === TOOL_NAME ? { ...TOOL, strict: null } : undefined),
    toolNames: [TOOL_NAME],
    takesBareCalls: place === "content",
  });
  scanner.write(text);

  const { held, family } = scanner.end();
  return family ? { place, markup: held.trimStart(), family: syntaxNamed(family) } : undefined;
}
