import type { ModelCall } from "../turn/backend.ts";
import type { CountRepair } from "../turn/repairs.ts";
import type { Constraint } from "./constraints/constraint.ts";
import type { WrittenIds } from "./encoding/notation.ts";
import type { Order } from "./encoding/prompt-encoder.ts";
import type { Marker, Vocabulary } from "./encoding/vocabulary.ts";
import type { Output } from "./output.ts";
import type { SamplingDefaults } from "./sampling.ts";

/** How a model is spoken to: what its prompt looks like, and how its reply is read. */
export interface Format {
  readonly vocabulary: Vocabulary;
  /** The model's own recommendations. */
  readonly sampling?: SamplingDefaults;
  render(call: ModelCall, order: Order, repaired: CountRepair): Promise<Prompt>;
}

interface Prompt {
  ids: WrittenIds;
  stopIds: number[];
  constraint: Constraint | undefined;
  /** `maySpellTags`: the engine's grammar takes a marker's spelling for the marker. */
  openParser(output: Output, maySpellTags: boolean): Parser;
}

/** Reads a reply as it arrives, in whole characters. Only its end is told a stop token. */
export interface Parser {
  text(text: string): void;
  marker(marker: Marker): void;
  /** `wasCut`: the token limit ended the reply, and not the model. */
  end(wasCut: boolean, stopId?: number): void;
}
