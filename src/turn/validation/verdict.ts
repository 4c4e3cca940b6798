import type { JsonObject } from "../../base/json.ts";

/** A call's arguments or an answer, with the schema that it should fit. */
export interface JsonCheck {
  text: string;
  schema: JsonObject | undefined;
  /** Arguments must be a JSON object; an answer may be any value. */
  isArguments: boolean;
  mends: boolean;
}

export interface Verdict {
  /** The text to release. It is the very same string unless something was mended. */
  text: string;
  repairs: ("json_mended" | "arguments_decoded" | "value_mended")[];
  /**
   * `reason` completes "arguments that …" or "The answer …", and is shown to the model and the
   * client. An `unchecked` text is whole JSON, but its schema took too long to evaluate.
   */
  problem?: { kind: "syntax" | "schema" | "unchecked"; reason: string };
}
