import type { JsonObject } from "../../base/json.ts";
import type { Span } from "../constraints/constraint.ts";
import type { FormatQuirks } from "../quirks.ts";
import type { Tags } from "../template/tags.ts";
import type { CallOutput } from "./call-output.ts";

/** How a family of models writes calls. A new one is a file like the others, named in formats.ts. */
export interface CallFormat {
  /** What gives it away in a chat template. */
  template: RegExp;
  /** The names of the models that write it, for a template that does not settle the matter. */
  models: RegExp;
  /** What the reader is told of. It gets everything else as text. */
  tags: string[];
  openReader(output: CallOutput): CallReader;

  /** One call, for a constraint. */
  span(name: string, schema: JsonObject, tags: Tags): Span;
  /** What stands between two such calls. Without it, a constrained reply makes one. */
  separator?: string;

  /** What its templates demand of the history. */
  quirks?: Partial<FormatQuirks>;
  takesOneCallPerMessage?: boolean;
}

/** Reads all of a reply that follows the reasoning. */
export interface CallReader {
  text(text: string): void;
  /** `isMarker`: it came as a control token, and was not spelt in ordinary ones. */
  tag(tag: string, isMarker: boolean): void;
  end(wasCut: boolean): void;
}
