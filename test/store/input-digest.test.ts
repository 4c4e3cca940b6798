import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { inputItems } from "../../src/protocol/items.ts";
import { digestPrefixes } from "../../src/store/responses/input-digest.ts";

const LONG = "word ".repeat(60_000);

async function digestOf(input, tenant = "team") {
  const [{ digest }] = await digestPrefixes(tenant, input, new Set([input.length]));
  return digest;
}

const holding = (value) => [{ item: { type: "acme:note", id: "note_1", value } }];
const sent = (items) => inputItems.parse(items).map((item) => ({ item }));

describe("the digest of an input", () => {
  it.each([
    ["a number and its text", 1, "1"],
    ["null and its text", null, "null"],
    ["two numbers and one", [1, 2], [12]],
    ["texts that are cut elsewhere", ["a", "bc"], ["ab", "c"]],
    ["texts and their spelling", ["a", "b"], ['a1"b']],
    ["lists that end elsewhere", [["a"], "b"], [["a", "b"]]],
    ["a list and an object", ["a", "b"], { a: "b" }],
    ["halves of different characters", "\ud83c", "\ud83d"],
    ["half a character and its replacement", "\ud83c", "\ufffd"],
    ["half a character and its escape", "\ud83c", "\\ud83c"],
    ["long texts with different ends", `${LONG}🌞`, `${LONG}🌝`],
    ["own fields named __proto__", JSON.parse('{"__proto__":1}'), JSON.parse('{"__proto__":2}')],
  ])("tells apart %s", async (_, one, other) => {
    expect(await digestOf(holding(one))).not.toBe(await digestOf(holding(other)));
  });

  it("is the same for two values only if their JSON is", async () => {
    const stringUnit = fc.constantFrom('"', ",", "1", "[", "]", "\ud83c", "\ufffd");
    const values = fc.sample(fc.jsonValue({ stringUnit, maxDepth: 2 }), { seed: 8, numRuns: 5000 });
    const texts = new Set(values.map((value) => JSON.stringify(value)));

    const digests = new Set();
    for (const value of values) digests.add(await digestOf(holding(value)));
    expect(digests.size).toBe(texts.size);
  });

  it.each(["Hi", LONG])("heeds an id only if the client gave it (%#)", async (content) => {
    const digestWith = (id) => digestOf(sent([{ role: "user", content, id }]));

    expect(await digestWith(undefined)).toBe(await digestWith(undefined));
    expect(new Set(await Promise.all([undefined, "msg_a", "msg_b"].map(digestWith))).size).toBe(3);
  });

  it("heeds the tenant, and an item's native state", async () => {
    const [entry] = holding("Hi");
    const digests = await Promise.all([
      digestOf([entry]),
      digestOf([entry], "other"),
      digestOf([{ ...entry, native: { origin: "local" } }]),
    ]);
    expect(new Set(digests).size).toBe(3);
  });

  it("stays what it was, for short items and long ones", async () => {
    const input = [...holding({ a: [1, null, "語\ud83c"] }), ...holding(LONG)];
    expect(await digestPrefixes("team", input, new Set([1, 2]))).toEqual([
      { length: 1, digest: "zzzzzzPXeOtajmeNoZFqfVPJJ7fTG4tUsYb6Y8yDMm4d1VkgI" },
      { length: 2, digest: "zzzzzzhKGLNZJ6EuHsQPXAvBuQtY-FyPF1PbzyIsymHEk_mPE" },
    ]);
  });
});
