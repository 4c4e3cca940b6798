import { isMainThread } from "node:worker_threads";

// Vitest compiles only what the tests import. A thread that the source starts loads its own files.
if (!isMainThread) (await import("tsx/esm/api")).register();
