// The main thread of a worker process. A parser never yields, so it runs on a second thread, while
// this one passes messages on and watches the memory and the server.

import { Worker } from "node:worker_threads";
import { threadFile } from "../../base/package-root.ts";

const CHECK_EVERY_MS = 10;

const maxBytes = Number(process.argv[2]);
const end = () => process.kill(process.pid, "SIGKILL");

const thread = new Worker(threadFile("document-thread"), {
  // V8 collects garbage late in a large heap, and that garbage would count against the process.
  resourceLimits: { maxOldGenerationSizeMb: (maxBytes / 2 ** 20) * 0.75 },
});
thread.on("message", (message) => process.send?.(message));
thread.on("error", (error) => {
  if (Object(error).code === "ERR_WORKER_OUT_OF_MEMORY") end();
  throw error;
});
process.on("message", (message) => thread.postMessage(message));
// The channel closes when the server ends, even by SIGKILL.
process.on("disconnect", end);

setInterval(() => {
  if (process.memoryUsage.rss() > maxBytes || !process.connected) end();
}, CHECK_EVERY_MS);
