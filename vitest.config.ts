import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts", "e2e/*.test.ts", "e2e/{clients,engines}/*.test.ts"],
    // Each test starts its own servers, so files can share their imports and use every core.
    isolate: false,
    maxWorkers: "100%",
    globalSetup: "test/support/build-first.ts",
    testTimeout: 30_000,
    hookTimeout: 60_000,
  },
});
