/**
 * Builds the command into `dist/cli/`. The libraries that every start needs are bundled with it,
 * because finding and reading their thousand files took more than half of that start.
 */
import { cpSync, readFileSync } from "node:fs";
import { build } from "esbuild";

const BUNDLED = [
  "@cfworker/json-schema",
  "commander",
  "fastify",
  "kysely",
  "pino",
  "prom-client",
  "undici",
  "yaml",
  "zod",
];

/** Fastify would load these for routes with a JSON Schema and for `inject`, and we have neither. */
const NEVER_LOADED = ["@fastify/*-compiler", "light-my-request"];

const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

await build({
  entryPoints: [
    "src/cli/main.ts",
    "src/store/sql/sqlite/writer-thread.ts",
    "src/store/sql/sqlite/reader-thread.ts",
    "src/formats/encoding/encoder-worker.ts",
    "src/turn/validation/thread/validation-worker.ts",
    "src/documents/worker/document-process.ts",
    "src/documents/worker/document-thread.ts",
  ],
  outdir: "dist/cli",
  entryNames: "[name]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  // V8 keeps the text of the code in memory. Names stay, for stack traces and profiles.
  minifyWhitespace: true,
  lineLimit: 200,
  external: [
    ...Object.keys(dependencies).filter((name) => !BUNDLED.includes(name)),
    ...NEVER_LOADED,
  ],
  banner: {
    js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
  },
  logLevel: "warning",
});

// Many Chinese, Japanese and Korean PDFs can be read only with these character maps. They come with
// their licence, and are all that Callsign needs of that large package.
cpSync("node_modules/pdfjs-dist/cmaps", "dist/cmaps", { recursive: true });
