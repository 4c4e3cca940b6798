import type { UpstreamErrors } from "../../failures/upstream-errors.ts";
import { isFailure, readIncompleteReason } from "../../finish-reasons.ts";
import type { Finish } from "../engine.ts";

/** Reads an engine's finish reason. Throws if the engine, and not the model, gave up. */
export function readFinish(reason: string, errors: UpstreamErrors): Finish {
  if (reason === "stop") return { wasCut: false };
  if (reason === "" || isFailure(reason)) throw errors.unfinished(reason);
  return { wasCut: true, cause: readIncompleteReason(reason) };
}
