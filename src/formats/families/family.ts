import type { JsonObject } from "../../base/json.ts";
import type { Span } from "../constraints/constraint.ts";
import type { FormatQuirks } from "../quirks.ts";
import type { Tags } from "../template/tags.ts";
import type { CallSyntax } from "./readers/call-reader.ts";

/**
 * Describes models that write tool calls in the same way. To add a family, write a descriptor in
 * this folder with one of the syntaxes in `readers/`, and list it in `FAMILIES`.
 */
export interface ModelFamily {
  /** The value of the `tool_parser` setting that selects this family. */
  name: string;
  /** The values of vLLM's and SGLang's `--tool-call-parser` that read the family's calls. */
  engineParsers: { vllm?: string; sglang?: string };
  /** Further names that engines and routers have for this syntax. `tool_parser` accepts them all. */
  aliases?: string[];
  /** Matches the family's chat templates. */
  templatePattern: RegExp;
  /** Matches the names of its models, which decide when no template or several templates match. */
  modelPattern: RegExp;

  calls: CallSyntax;
  /** What is left of the calls when an engine strips special tokens from the middle of their tags. */
  strippedCalls?: CallSyntax[];
  /**
   * The family's own reasoning tags, if it does not use `<think>`. They apply only if the template
   * has the opener, and to another family's model only if its template has no `<think>`.
   */
  reasoning?: ReasoningTags;
  /** Markers that enclose an answer's text, and are no part of it. */
  answerTags?: string[];
  /**
   * Markers that end a turn, which a model's files do not always list as stop tokens. They apply only
   * to the family's own models.
   */
  endOfTurn?: string[];

  /** How a grammar forces the model to make a call. */
  constraint: {
    /** Returns the form of one call to the named function. */
    call(name: string, schema: JsonObject, tags: Tags): Span;
    /** The text between two calls. Without it, a constrained reply can make only one. */
    separator?: string;
  };

  /** What the family's templates require of the history. These override the upstream's profile. */
  quirks?: Partial<FormatQuirks>;
  /** Its templates refuse an assistant message that has more than one call. */
  takesOneCallPerMessage?: boolean;
}

/** What an operator needs to know of a syntax in order to have an engine parse it. */
export type NamedSyntax = Pick<ModelFamily, "name" | "engineParsers">;

/** The tags that enclose the reasoning at the start of a reply. */
export interface ReasoningTags {
  opener: string;
  closer: string;
  /** A word between the opener and the reasoning, such as "thought" in `<|channel>thought`. */
  label?: string;
  /** The template expects past reasoning as a "thinking" part of the message's content. */
  replaysAsPart?: boolean;
}
