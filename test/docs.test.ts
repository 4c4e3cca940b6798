import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { quirksSchema } from "../src/backends/profile.ts";
import { PROFILE_NAMES } from "../src/backends/profiles.ts";
import { loadConfig } from "../src/config/load-config.ts";
import { OPTIONS } from "../src/config/options.ts";
import { ERROR_CATALOGUE } from "../src/protocol/errors.ts";
import { REPAIRS } from "../src/turn/repairs.ts";
import { temporaryFolder } from "./support/callsign.ts";

const urlOf = (path) => new URL(`../${path}`, import.meta.url);
const read = (path) => readFileSync(urlOf(path), "utf8");
const PAGES = ["README.md", ...readdirSync(urlOf("docs")).map((name) => `docs/${name}`)].filter(
  (path) => path.endsWith(".md"),
);

const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const sectionOf = (page, heading) => read(page).split(`\n## ${heading}\n`)[1].split("\n## ")[0];
const firstColumn = (text) => matches(text, /^\| `([^`]+)` \|/gm);

describe("the docs", () => {
  it("list every error", () => {
    const rows = Object.values(ERROR_CATALOGUE).map(
      ({ status, code }) => `${status} | \`${code}\``,
    );
    expect(matches(read("docs/errors.md"), /^\| (\d+ \| `\w+`)/gm)).toEqual(rows);
  });

  it("list every repair", () => {
    const rows = Object.entries(REPAIRS).map(([kind, words]) => `\`${kind}\` | ${words}`);
    expect(matches(sectionOf("docs/engines.md", "Repairs"), /^\| (`.*) \|$/gm)).toEqual(rows);
  });

  it("list every profile and quirk", () => {
    const profiles = firstColumn(sectionOf("docs/engines.md", "Setting one up")).slice(1);
    expect(["default", ...profiles].sort()).toEqual(PROFILE_NAMES.toSorted());
    expect(firstColumn(sectionOf("docs/engines.md", "Quirks"))).toEqual(
      Object.keys(quirksSchema.shape),
    );
  });

  it("list every flag", () => {
    const flags = ["config", ...OPTIONS.map(({ name }) => name)].map((name) => `--${name}`);
    const listed = firstColumn(
      read("docs/configuration.md") + sectionOf("docs/routing.md", "Failures"),
    );
    expect(listed.filter((name) => name.startsWith("--")).sort()).toEqual(flags.sort());
  });

  it("show only configuration files that load", () => {
    const examples = PAGES.flatMap((page) => matches(read(page), /```yaml\n(.*?)```/gs));
    const file = join(temporaryFolder(), "callsign.yaml");
    expect(examples).not.toEqual([]);

    for (const example of examples) {
      writeFileSync(file, example);
      const env = Object.fromEntries(matches(example, /\$\{(\w+)\}/g).map((name) => [name, name]));
      expect(loadConfig(new Map([["config", file]]), env).upstreams).not.toEqual([]);
    }
  });

  it.each(PAGES)("have no broken link in %s", (page) => {
    const broken = matches(read(page), /\]\((?!https?:)([^)]+)\)/g).filter((link) => {
      const target = new URL(link, urlOf(page));
      if (!existsSync(target)) return true;
      const anchors = matches(readFileSync(target, "utf8"), /^#+ (.*)/gm).map(
        (heading) =>
          `#${heading
            .toLowerCase()
            .replace(/[^\w -]/g, "")
            .replaceAll(" ", "-")}`,
      );
      return target.hash !== "" && !anchors.includes(target.hash);
    });
    expect(broken).toEqual([]);
  });
});
