import { Pacer } from "../../../base/pacer.ts";

/** All MCP sessions send and read in turns, so that hundreds at once do not hold the thread. */
export const MCP_PACER = new Pacer();
