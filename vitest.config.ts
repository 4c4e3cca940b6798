import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "e2e/*.test.ts", "e2e/clients/*.test.ts"],
    // Each test starts its own servers, so files can share their imports and use every core.
    isolate: false,
    maxWorkers: "100%",
    execArgv: ["--import", new URL("test/support/typescript-threads.mjs", import.meta.url).href],
    testTimeout: 30_000,
    hookTimeout: 60_000,
  },
});
