import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { UNMENDED } from "../../support/callsign.ts";
import { tool } from "../../support/items.ts";
import { harmonyTokenizer, plainIds } from "../../support/tokens/harmony.ts";
import { startWithTokens } from "../../support/tokens/token-engine.ts";
import { outlineOf } from "./outline.ts";

// The client holds every stream to the checker, and the router's log must show no internal error.

const RUNS = { seed: 20_260_115, numRuns: 100 };
const { encode } = harmonyTokenizer;

async function start() {
  const { callsign, engine } = await startWithTokens([], { upstream: UNMENDED });
  async function read(script) {
    engine.answer(script);
    const { response } = await callsign.stream({ input: "Hi", tools: [tool("f")] });
    return { status: response.status, items: outlineOf(response) };
  }
  return { callsign, read };
}

const MARKERS = ["start", "channel", "constrain", "message", "end"].map((name) => `<|${name}|>`);
const STRUCTURE = [
  ...MARKERS,
  "<|start|>assistant",
  ...["analysis", "commentary", "final"].flatMap((channel) => [
    `<|channel|>${channel}`,
    `<|channel|>${channel}<|message|>`,
  ]),
];
const WORDS = [" to=functions.f", " to=python", "to=", "user", " json", "{}", "{", "\n", " 𓀀", "x"];

describe("the Harmony parser, fuzzed", () => {
  it("reads any tokens, and in the same way however they are chunked", async () => {
    const { read } = await start();
    const piece = fc.oneof(
      { weight: 10, arbitrary: fc.constantFrom(...STRUCTURE, ...WORDS).map(encode) },
      { weight: 1, arbitrary: fc.oneof(fc.nat(300), fc.integer({ min: 199_990, max: 200_020 })) },
    );
    const pieces = fc.array(piece, { maxLength: 25, size: "max" });
    const finishes = fc.constantFrom("stop", "length");

    await fc.assert(
      fc.asyncProperty(
        pieces,
        finishes,
        fc.integer({ min: 2, max: 40 }),
        async (ids, finish, n) => {
          const script = { says: ids.flat(), finish };
          expect(await read({ ...script, perChunk: n })).toEqual(await read(script));
        },
      ),
      RUNS,
    );
  });

  it("loses no text, wherever it stands among the markers", async () => {
    const { read } = await start();
    const pieces = fc.array(fc.constantFrom(...STRUCTURE, "TEXT", "TEXT"), {
      minLength: 1,
      maxLength: 30,
      size: "max",
    });

    await fc.assert(
      fc.asyncProperty(pieces, async (given) => {
        const says = given.map((each, at) => each.replace("TEXT", ` said #${at}.`)).join("");
        const { items } = await read({ says, perChunk: 50 });
        expect(items.join().match(/said #\d+/g)).toEqual(says.match(/said #\d+/g));
      }),
      RUNS,
    );
  });

  it("gives a well-formed reply back as it was written, with no repair", async () => {
    const { callsign, read } = await start();
    const unit = fc.oneof(
      fc.constantFrom(...STRUCTURE, ...WORDS),
      fc.string({ unit: "grapheme", maxLength: 3 }),
    );
    const text = fc.string({ unit }).filter((each) => each.trim() !== "");
    const message = (kind, headers, body) =>
      fc.record({ kind: fc.constant(kind), header: fc.constantFrom(...headers), body });

    const early = fc.oneof(
      message("reasoning", ["<|channel|>analysis"], text),
      message("commentary", ["<|channel|>commentary"], text),
    );
    const callHeaders = [
      "<|channel|>commentary to=functions.f <|constrain|>json",
      "<|channel|>analysis to=functions.f code",
      " to=functions.f<|channel|>commentary json",
    ];
    const args = text.map((value) => JSON.stringify({ value }));
    const last = fc.oneof(
      message("final_answer", ["<|channel|>final", "<|channel|>final <|constrain|>json"], text),
      message("f", callHeaders, args),
    );

    await fc.assert(
      fc.asyncProperty(fc.array(early, { maxLength: 3 }), last, async (first, ending) => {
        const messages = [...first, ending];
        const says = messages.flatMap(({ header, body }, at) => [
          ...encode(`${at > 0 ? "<|end|><|start|>assistant" : ""}${header}<|message|>`),
          ...plainIds(body),
        ]);
        says.push(...encode(ending.kind === "f" ? "<|call|>" : "<|return|>"));

        const items = messages.map(({ kind, body }) => `${kind}: ${body}`);
        expect(await read({ says, perChunk: 3 })).toEqual({ status: "completed", items });
      }),
      RUNS,
    );
    expect(await callsign.repairs()).toEqual({});
  });
});
