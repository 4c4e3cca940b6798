import type { ModelCall } from "../turn/backend.ts";
import type { CountRepair } from "../turn/repairs.ts";
import type { Constraint } from "./constraints/constraint.ts";
import type { SerializedIds } from "./encoding/notation.ts";
import type { EncodeOptions } from "./encoding/prompt-encoder.ts";
import type { Marker, Vocabulary } from "./encoding/vocabulary.ts";
import type { Output } from "./output.ts";
import type { SamplingDefaults } from "./sampling.ts";

/** A model's token-level format: how its prompt is rendered and how its reply is parsed. */
export interface Format {
  readonly vocabulary: Vocabulary;
  /** The sampling defaults that come with the model's files. */
  readonly sampling?: SamplingDefaults;
  render(call: ModelCall, options: EncodeOptions, repaired: CountRepair): Promise<Prompt>;
}

/** An encoded prompt, with what is needed to generate and parse its reply. */
interface Prompt {
  ids: SerializedIds;
  stopIds: number[];
  constraint: Constraint | undefined;
  /**
   * `tagsMayBeText` is true if the engine's grammar works on text, so that the model may write a
   * marker's text in ordinary tokens instead of the marker itself.
   */
  openParser(output: Output, tagsMayBeText: boolean): Parser;
}

/** Parses a reply as it streams, in whole characters. A stop token is passed only to `end`. */
export interface Parser {
  text(text: string): void;
  marker(marker: Marker): void;
  /** `wasCut` is true if the token limit ended the reply before the model did. */
  end(wasCut: boolean, stopId?: number): void;
}
