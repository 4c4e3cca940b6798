import { diceFor } from "./dice.ts";
import { UPSTREAM_FAULTS } from "./upstream-faults.ts";

export const STOPS_READING = "client stops reading";

/** Each gives the manner in which the client asks. */
export const VANISHINGS = {
  "client vanishes in its request": () => ({ sendsHalf: true }),
  "client vanishes at any moment": (dice) => ({ leavesAfterMs: dice.below(100) }),
  "client vanishes in the text": () => ({ leavesAt: /output_text\.delta\n.*\n\n/ }),
  "client vanishes at a done call": () => ({ leavesAt: /arguments\.done\n.*\n\n/ }),
};

const COMMON = [...Object.keys(UPSTREAM_FAULTS), ...Object.keys(VANISHINGS)];
export const FAULTS = [...COMMON, STOPS_READING];

const TURNS_PER_FAULT = 10;
const MOST_TURNS_PER_FLOOD = 2000;

/**
 * The next turn's fault, if it has one. They come in order, so that even a short run meets them all.
 * A client that stops reading costs megabytes, and so is rarer than the others.
 */
export function faultDealer({ seed, turns }) {
  const floodEvery = Math.min(Math.ceil(turns / 3), MOST_TURNS_PER_FLOOD);
  let dealt = 0;

  return () => {
    const place = dealt++;
    if (place % floodEvery === Math.floor(floodEvery / 2)) return STOPS_READING;
    const round = Math.floor(place / TURNS_PER_FAULT);
    const unlucky = diceFor(seed, "fault", round).below(TURNS_PER_FAULT);
    return place % TURNS_PER_FAULT === unlucky ? COMMON[round % COMMON.length] : undefined;
  };
}
