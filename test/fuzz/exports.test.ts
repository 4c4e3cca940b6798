import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { zeroCounts } from "../../src/store/transfer/format.ts";
import { readHeader, readRows } from "../../src/store/transfer/read-export.ts";
import { readLines } from "../../src/store/transfer/read-lines.ts";
import { exported, fill, openFor, watchStderr } from "../store/transfers.ts";
import { temporaryDatabase } from "../support/database.ts";
import { chunking, cut, damaged, mutated, runs } from "./arbitraries.ts";

async function anExport() {
  watchStderr();
  const source = temporaryDatabase();
  await fill(await openFor(source));
  return readFileSync(await exported(source));
}

async function read(chunks) {
  const lines = readLines(chunks);
  const rows = [];
  try {
    await readHeader(lines);
    for await (const { row } of readRows(lines, zeroCounts())) rows.push(row);
    return { rows };
  } catch ({ message }) {
    return { refusal: message };
  }
}

describe("an export", () => {
  it("reads the same in any encoding, however it is chunked", async () => {
    const bytes = await anExport();
    const { rows } = await read([bytes]);
    const utf16 = () => Buffer.from(`\ufeff${bytes}`, "utf16le");

    async function check(encoded, lengths) {
      expect(await read(cut(encoded, lengths))).toEqual({ rows });
    }
    const encoded = fc.constantFrom(bytes, utf16(), utf16().swap16());
    await fc.assert(fc.asyncProperty(encoded, chunking, check), runs(15));
  });

  it("is refused wherever it is cut short", async () => {
    const bytes = await anExport();
    async function check(length) {
      expect((await read([bytes.subarray(0, length)])).refusal).toMatch(/^line \d+: /);
    }
    await fc.assert(fc.asyncProperty(fc.nat(bytes.length - 2), check), runs(200));
  });

  it("that is damaged gives all its rows, or is refused with a line number", async () => {
    const bytes = await anExport();
    const { rows } = await read([bytes]);
    const lines = bytes.toString().trim().split("\n");
    const edited = mutated(lines.map((line) => JSON.parse(line))).map((values) =>
      Buffer.from(values.map((value) => JSON.stringify(value)).join("\n")),
    );

    async function check(file) {
      const result = await read([file]);
      if (result.rows) expect(result.rows).toHaveLength(rows.length);
      else expect(result.refusal).toMatch(/^line \d+: /);
    }
    await fc.assert(fc.asyncProperty(fc.oneof(damaged(bytes), edited), check), runs(500));
  });
});
