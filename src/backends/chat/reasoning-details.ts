import type { JsonObject } from "../../base/json.ts";

/**
 * The fields that arrive in pieces. An entry without one, such as an encrypted one, comes whole.
 */
const TEXT_FIELDS = ["text", "summary"];

/** Merges OpenRouter's `reasoning_details` fragments into the entries that it wants back. */
export class ReasoningDetails {
  readonly entries: JsonObject[] = [];
  /** Whether the entries hold more than the reasoning's text: a signature, or encrypted data. */
  isOpaque = false;

  /** Returns the reasoning text that the fragment adds. */
  add(fragment: JsonObject): string {
    const field = TEXT_FIELDS.find((each) => typeof fragment[each] === "string");
    const text = field ? String(fragment[field]) : "";
    this.isOpaque ||= Boolean(fragment.signature || fragment.data);

    const entry = this.entries.findLast(
      ({ type, index }) => type === fragment.type && index === fragment.index,
    );
    // A signature ends its entry, so text after it begins the next.
    if (!entry || (!field && !fragment.signature) || (entry.signature && text !== "")) {
      this.entries.push({ ...fragment });
      return text;
    }

    for (const [name, value] of Object.entries(fragment)) {
      if (name === field) entry[name] = `${entry[name] ?? ""}${text}`;
      else if (name !== "__proto__") entry[name] ||= value;
    }
    return text;
  }
}
