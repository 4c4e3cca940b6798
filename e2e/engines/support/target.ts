import { startCallsign } from "../../../test/support/callsign.ts";
import { callsOf } from "../../../test/support/items.ts";
import type { ScriptServer } from "./script-server.ts";
import type { Call } from "./syntaxes.ts";

/** A running engine with a scripted model, and one way for Callsign to reach it. */
export interface Target {
  /** An entry of the setting `upstreams`. */
  upstream: Record<string, unknown>;
  model: string;
  /** In tokens, as the engine was started. */
  window: number;
  script: ScriptServer;
}

/** Starts Callsign in front of a target, for one test. Every stream is held to the checker. */
export async function connect({ upstream, model, window, script }: Target) {
  const callsign = await startCallsign({ upstreams: [upstream] });
  return {
    callsign,
    model,
    window,
    script,
    /** Streams a turn, and returns its events and its terminal `response`. */
    stream: (body) => callsign.stream({ model, ...body }),
    /** Streams a turn, and returns its terminal response. */
    ask: async (body) => (await callsign.stream({ model, ...body })).response,
    /** Asks for a turn unstreamed, and returns the reply whatever its status. */
    attempt: (body) => callsign.attempt({ model, ...body }),
  };
}

/** Text that adds `count` tokens to a prompt when it follows a word. */
export const filler = (count: number) => " x".repeat(count);

export const parseCall = (item): Call => ({
  name: item.name,
  arguments: JSON.parse(item.arguments),
});

export const parseCalls = (response): Call[] => callsOf(response).map(parseCall);
