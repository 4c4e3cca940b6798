import { readdirSync, readFileSync } from "node:fs";
import { posix, sep } from "node:path";
import { describe, expect, it } from "vitest";

/** The other folders of `src/` that each may import from. docs/architecture.md has the reasons. */
const CORE = ["base", "protocol", "turn"];
const MAY_IMPORT = {
  base: [],
  protocol: ["base"],
  turn: ["base", "protocol"],
  documents: CORE,
  store: [...CORE, "documents"],
  hosted: [...CORE, "documents"],
  telemetry: CORE,
  formats: CORE,
  backends: [...CORE, "documents", "formats"],
  routing: [...CORE, "backends"],
  retrieval: [...CORE, "documents", "backends", "routing"],
  frontends: [...CORE, "documents", "retrieval", "backends", "routing", "telemetry"],
  config: [...CORE, "retrieval", "backends", "routing", "hosted", "telemetry"],
  server: [
    ...CORE,
    "documents",
    "retrieval",
    "backends",
    "routing",
    "hosted",
    "telemetry",
    "frontends",
    "config",
  ],
  check: [...CORE, "formats", "backends", "routing", "config"],
  cli: [...CORE, "backends", "store", "telemetry", "config", "server", "check"],
};

/** All that the core may import from outside, which leaves it no way to HTTP or SQL. */
const CORE_PACKAGES = [
  "zod",
  "@cfworker/json-schema",
  "node:crypto",
  "node:querystring",
  "node:util",
  "node:timers/promises",
  "node:vm",
  "node:worker_threads",
];

const STATEMENT = /^(?:import|export) (type )?(?:[^;"=]+ from )?"([^"]+)";/gm;
const CALL = /\bimport\(\s*"([^"]+)"/g;

const urlOf = (path) => new URL(`../${path}`, import.meta.url);
const folderOf = (path) => (path.startsWith("src/") ? path.split("/")[1] : undefined);
const named = (imports) => imports.map(({ file, target }) => `${file} imports ${target}`);

function importsUnder(root) {
  return readdirSync(urlOf(root), { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .flatMap((name) => importsOf(posix.join(root, ...name.split(sep))));
}

function importsOf(file) {
  const text = readFileSync(urlOf(file), "utf8");
  const found = [
    ...[...text.matchAll(STATEMENT)].map(([, type, path]) => ({ path, isType: Boolean(type) })),
    ...[...text.matchAll(CALL)].map(([, path]) => ({ path, isType: false, isLazy: true })),
  ];
  return found.map(({ path, isType, isLazy }) => {
    const isOurs = path.startsWith(".");
    return { file, isType, isLazy, isOurs, target: isOurs ? posix.join(file, "..", path) : path };
  });
}

function testFilesUnder(folder) {
  return readdirSync(urlOf(folder), { withFileTypes: true }).flatMap((entry) => {
    const path = posix.join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === "node_modules" ? [] : testFilesUnder(path);
    return path.endsWith(".test.ts") ? path : [];
  });
}

/** Each cycle as the files along it. */
function cyclesAmong(imports) {
  const cycles = [];
  const visited = new Set();

  function visit(file, trail) {
    if (trail.includes(file)) cycles.push([...trail.slice(trail.indexOf(file)), file]);
    if (visited.has(file)) return;
    visited.add(file);
    for (const each of imports) if (each.file === file) visit(each.target, [...trail, file]);
  }
  for (const { file } of imports) visit(file, []);
  return cycles;
}

describe("imports", () => {
  const source = importsUnder("src");
  const pages = importsUnder("console/src");

  it("have a rule for every folder of src", () => {
    const folders = new Set(source.map(({ file }) => folderOf(file)));
    expect(folders).toEqual(new Set(Object.keys(MAY_IMPORT)));
  });

  it("follow the order of the folders", () => {
    const wrong = source.filter(({ file, target, isOurs }) => {
      const own = folderOf(file);
      return isOurs && ![own, ...MAY_IMPORT[own]].includes(folderOf(target));
    });
    expect(named(wrong)).toEqual([]);
  });

  it("bring neither HTTP nor SQL into the core", () => {
    const wrong = source
      .filter(({ file, isOurs }) => !isOurs && ["protocol", "turn"].includes(folderOf(file)))
      .filter(({ target }) => !CORE_PACKAGES.includes(target));
    expect(named(wrong)).toEqual([]);
  });

  it("keep the stream checker apart from the server whose streams it judges", () => {
    const isChecker = (path) => folderOf(path) === "check" && !path.startsWith("src/check/probes/");
    const wrong = source
      .filter(({ file, isOurs }) => isOurs && isChecker(file))
      .filter(
        ({ target }) => !isChecker(target) && !["base", "protocol"].includes(folderOf(target)),
      );
    expect(named(wrong)).toEqual([]);
  });

  it("bring only types and the table of repairs from src into the console", () => {
    const wrong = pages.filter(
      ({ target, isType }) => folderOf(target) && !isType && target !== "src/turn/repairs.ts",
    );
    expect(named(wrong)).toEqual([]);
  });

  it("let every suite of e2e load before the clients are installed", () => {
    const { dependencies, devDependencies } = JSON.parse(
      readFileSync(urlOf("package.json"), "utf8"),
    );
    const installed = Object.keys({ ...dependencies, ...devDependencies });
    const isInstalled = (path) =>
      path.startsWith("node:") || installed.some((name) => `${path}/`.startsWith(`${name}/`));

    const files = new Set(testFilesUnder("e2e"));
    const wrong = [];
    for (const file of files) {
      for (const each of importsOf(file).filter(({ isType, isLazy }) => !isType && !isLazy)) {
        // Other relative imports stand in the text of sample projects.
        if (each.isOurs && each.target.endsWith(".ts")) files.add(each.target);
        if (!each.isOurs && !isInstalled(each.target)) wrong.push(each);
      }
    }
    expect(named(wrong)).toEqual([]);
  });

  it("form no cycle at run time", () => {
    const loaded = [...source, ...pages].filter(({ isOurs, isType }) => isOurs && !isType);
    expect(cyclesAmong(loaded)).toEqual([]);
  });
});
