import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { importCommand } from "../../src/cli/transfer.ts";
import { inputItems } from "../../src/protocol/items.ts";
import { readLines } from "../../src/store/transfer/read-lines.ts";
import { startWithEngine } from "../support/callsign.ts";
import { textReply, think } from "../support/chat-frames.ts";
import { NO_ROWS, rowsOf, temporaryDatabase } from "../support/database.ts";
import { ITEM_SAMPLES, PART_SAMPLES } from "../support/item-samples.ts";
import { exported, fill, openFor, watchStderr } from "./transfers.ts";
import { commit } from "./turns.ts";

const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

/** An export of 14 lines, changed by `edit`, and a place to import it to. */
async function edited(edit) {
  watchStderr();
  const source = temporaryDatabase();
  await fill(await openFor(source));
  const file = await exported(source);
  writeFileSync(file, edit(readFileSync(file, "utf8")));
  return { source, file, target: temporaryDatabase() };
}

describe("an import", () => {
  it.each([
    ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
    ["a byte order mark", (text) => `\ufeff${text}`],
    ["UTF-16", (text) => utf16(text.replaceAll("\n", "\r\n"))],
    ["big-endian UTF-16", (text) => utf16(text).swap16()],
    ["blank lines", (text) => `\n${text.replaceAll("\n", "\n \n")}`],
    [
      "the format before background runs",
      (text) =>
        text
          .replace('"version":5', '"version":1')
          .replaceAll(/,"(report|base|input_digest)":null/g, "")
          .replace(/,"runs":0,[^}]*/, ""),
    ],
    ["no final newline", (text) => text.trimEnd()],
  ])("reads a file with %s", async (_, edit) => {
    const { source, file, target } = await edited(edit);
    await importCommand(target, file);

    expect(rowsOf(target)).toEqual(rowsOf(source));
  });

  it.each([Buffer.from, utf16])("reads text that arrives a byte at a time (%#)", async (encode) => {
    const bytes = [...encode("日本\u2028語\n\n👧")].map((byte) => Buffer.of(byte));
    const lines = [];
    for await (const line of readLines(bytes)) lines.push(line);

    expect(lines).toEqual([
      { number: 1, text: "日本\u2028語" },
      { number: 3, text: "👧" },
    ]);
  });

  it.each([
    ["is empty", /line 1: it is empty/, () => ""],
    ["is another program's", /line 1: it is not a Callsign export/, () => '{"prompt":"Hi"}\n'],
    ["is compressed", /line 1: .*compressed/, gzipSync],
    ["is newer", /line 1: a newer Callsign/, (text) => text.replace('"version":5', '"version":6')],
  ])("refuses a file that %s, before it creates a database", async (_, reason, edit) => {
    const { file, target } = await edited(edit);

    await expect(importCommand(target, file)).rejects.toThrow(reason);
    expect(existsSync(target)).toBe(false);
  });

  it.each([
    ["ends after a line", /line 13: .*cut short/, (text) => text.replace(/.*\n$/, "")],
    ["ends within a line", /line 13: .*cut short/, (text) => text.replace(/.{9}\n.*\n$/, "")],
    ["lacks a row", /line 13: .* 6 rows of items.* 5/, (text) => text.replace(/.*"seed".*\n/, "")],
    ["goes on after its end", /line 15: .*after the end/, (text) => text + text],
    [
      "has a wrong value",
      /line 3: 'deleted'/,
      (text) => text.replace('"deleted":0', '"deleted":7'),
    ],
    ["has an unknown column", /line 3: .*"x"/, (text) => text.replace('"seq"', '"x":1,"seq"')],
    [
      "has a message without its text",
      /line 12: 'body.content.0.text': .*expected string/,
      (text) => text.replace(',"text":"text of seed"', ""),
    ],
    ...[
      [{}, "type"],
      [{ type: "message", id: "a", role: "user" }, "content"],
      [{ type: "message", id: "a", role: "robot", content: [] }, "role"],
      [{ type: "reasoning", id: "a", summary: [{ type: "summary_text" }] }, "summary.0.text"],
      [{ type: "function_call", id: "a", call_id: "c", name: "f" }, "arguments"],
      [{ type: "function_call_output", id: "a", call_id: "c" }, "output"],
      [{ type: "function_call_output", id: "a", output: "" }, "call_id"],
      [{ type: "vendor:name" }, "id"],
    ].map(([item, field]) => [
      `has the item ${JSON.stringify(item)}`,
      new RegExp(`line 12: 'body.${field}'`),
      (text) => text.replace(/("id":"seed".*"body":).*/, `$1${JSON.stringify(item)}}`),
    ]),
    [
      "has a response without its model",
      /line 6: 'body.model'/,
      (text) => text.replace('"model":"test-model",', ""),
    ],
    [
      "names a parent that it lacks",
      /lines 5 to 7: .*foreign key/i,
      (text) => text.replace('"parent":null', '"parent":99'),
    ],
  ])("refuses a file that %s, and leaves nothing", async (_, reason, edit) => {
    const { file, target } = await edited(edit);

    await expect(importCommand(target, file)).rejects.toThrow(reason);
    expect(rowsOf(target)).toEqual(NO_ROWS);
  });

  it("takes every kind of item that a client or an upstream can have stored", async () => {
    watchStderr();
    const [source, target] = [temporaryDatabase(), temporaryDatabase()];
    const { callsign } = await startWithEngine([[think("Hm"), ...textReply()]], { db: source });
    const sent = [
      ...(await Promise.all(ITEM_SAMPLES.map(({ items }) => items(callsign)))).flat(),
      { type: "function_call_output", name: "schedule", output: "Now." },
      ...Object.entries(PART_SAMPLES).map(([name, fields]) => ({
        role: "user",
        content: [{ type: name.includes(" ") ? "encrypted_content" : name, ...fields }],
      })),
    ];
    const input = inputItems.parse(sent).map((item) => ({ item }));
    const output = [{ item: { type: "function_call_output", id: "unchecked" } }];
    await commit((await openFor(source)).forTenant("team"), { input, output });

    await importCommand(target, await exported(source));
    expect(rowsOf(target).items).toEqual(rowsOf(source).items);
  });

  it("refuses a database that holds data", async () => {
    const { source, file } = await edited((text) => text);
    const before = rowsOf(source);

    await expect(importCommand(source, file)).rejects.toThrow(/already holds.*--db/);
    expect(rowsOf(source)).toEqual(before);
  });
});
