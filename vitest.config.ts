import { defineConfig } from "vitest/config";

// Each test starts its own servers, so files can share their imports and use every core.
const SHARED = { isolate: false, maxWorkers: "100%", testTimeout: 30_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    globalSetup: "test/support/build-first.ts",
    projects: [
      {
        test: {
          ...SHARED,
          name: "router",
          include: ["test/**/*.test.ts", "e2e/*.test.ts", "e2e/clients/*.test.ts"],
        },
      },
      {
        // vLLM and SGLang take whole cores to start, so they run last and slow no other test.
        test: {
          ...SHARED,
          name: "engines",
          include: ["e2e/engines/*.test.ts"],
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
});
