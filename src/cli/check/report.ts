import type { Outcome } from "../../check/outcome.ts";

export interface Report {
  outcomes: Outcome[];
  /** For a Chat engine, the text of a configuration file that suits it. */
  configuration?: string;
}
