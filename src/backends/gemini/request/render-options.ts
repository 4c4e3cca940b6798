import type { CountRepair } from "../../../turn/repairs.ts";
import type { Upstream } from "../../upstream.ts";
import type { GeminiNames } from "./function-names.ts";

/** What the rendering of one request needs besides the call. */
export interface GeminiRenderOptions {
  upstream: Upstream;
  isVertex: boolean;
  names: GeminiNames;
  repaired: CountRepair;
}
