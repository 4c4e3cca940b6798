import { inEachApi } from "../bodies.ts";
import { BOMBS } from "./bombs.ts";
import { COUNTS } from "./counts.ts";
import { FILES } from "./files.ts";
import { HISTORIES } from "./histories.ts";
import { HOLDING } from "./holding.ts";
import { MCP } from "./mcp.ts";

/**
 * Every load, by its name. `prepare` stores what the load needs, once, and `run` gets its result.
 *
 * - `passesLimits`: some of its requests are past a stated limit, and may be refused.
 * - `isOneAtATime`: it has one request under way, so the second tenant's wait has a bound.
 * - `restarts`: it kills the router, and so is in no mix.
 */
export const LOADS = {
  ...BOMBS,
  ...HISTORIES,
  ...HOLDING,
  ...COUNTS,
  ...MCP,
  ...FILES,
  streams: {
    run: ({ client, size }) => client.together(size.count(1500), inEachApi({ model: "paced" })),
  },
};
