import type { FunctionTool } from "../../protocol/tools.ts";

/** A tool call that a model wrote into its text, where the engine's parser did not find it. */
export interface LeakedCall {
  /** The name as the model wrote it. */
  name: string;
  /** The arguments as JSON text. If the model wrote JSON, it is unchanged, and may need mending. */
  arguments: string;
}

/** Looks for leaked calls in one message or one piece of reasoning, as it streams. */
export interface CallScanner {
  /** Takes the next piece, and returns the text that is now known to be no part of a call. */
  write(text: string): string;
  /**
   * Ends the text. `held` is all that `write` has not returned. `calls` is empty unless `held`
   * consists of whole calls to offered tools and of whitespace. `family` names their syntax.
   * `brokenCall` names the tool if `held` is instead the closed markup of a call that is not whole.
   */
  end(): { held: string; calls: LeakedCall[]; family?: string; brokenCall?: string };
}

export interface ScanOptions {
  /** Returns the offered function that a name can only mean. */
  findTool(name: string): FunctionTool | undefined;
  /** The offered functions' names. Only with them is a call found that begins with its bare name. */
  toolNames?: string[];
  /** Whether a call without any marker, such as a bare JSON object, counts if it begins the text. */
  takesBareCalls: boolean;
}

/** `formats/families/` implements this for the syntaxes of all model families. */
export type OpenCallScanner = (options: ScanOptions) => CallScanner;
