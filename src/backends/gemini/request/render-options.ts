import type { CountRepair } from "../../../turn/repairs.ts";
import type { AcceptedNames } from "../../accepted-names.ts";
import type { Upstream } from "../../upstream.ts";

/** What the rendering of one request needs besides the call. */
export interface GeminiRenderOptions {
  upstream: Upstream;
  isVertex: boolean;
  names: AcceptedNames;
  repaired: CountRepair;
}
