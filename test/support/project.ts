import { fileURLToPath } from "node:url";

export const PROJECT = fileURLToPath(new URL("../..", import.meta.url));

/** The built `callsign` command. */
export const COMMAND = `${PROJECT}dist/cli/main.js`;
