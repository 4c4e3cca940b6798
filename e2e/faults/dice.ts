import { createHash } from "node:crypto";

/** Random choices that depend on nothing but these names, however the agents interleave. */
export function diceFor(...names) {
  let state = createHash("sha1").update(names.join("/")).digest().readUInt32BE();

  function fraction() {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  }
  const below = (limit) => Math.floor(fraction() * limit);

  return {
    below,
    chance: (share) => fraction() < share,
    pick: (list) => list[below(list.length)],
    bytes: (length) => Buffer.from(Array.from({ length }, () => below(256))),
  };
}
