// Loaded into the router. Memory that has just been collected shows a leak that RSS would hide.

import { isMainThread } from "node:worker_threads";

if (isMainThread) {
  process.on("SIGUSR2", () => {
    // Buffers are freed only by the collection after the one that finds them dead.
    globalThis.gc();
    globalThis.gc();
    process.stderr.write(`memory ${JSON.stringify(process.memoryUsage())}\n`);
  });
}
