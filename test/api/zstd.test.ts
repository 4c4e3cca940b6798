import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { promptOf, startWatched } from "./watched.ts";

/** Requests that the `zstd` command packed. One that was streamed does not declare its size. */
const packed = (name) => readFileSync(new URL(`../fixtures/zstd/${name}.zst`, import.meta.url));
const [SIZED, STREAMED] = [packed("2000-bytes-sized"), packed("2000-bytes-streamed")];

const MAGIC = Buffer.from("28b52ffd", "hex");
const hex = (text) => Buffer.from(text, "hex");
const frame = (header, ...blocks) => Buffer.concat([MAGIC, hex(header), ...blocks]);

/** A block's header. Type 0 is stored as it is, and type 1 is one byte that is repeated. */
function block(type, length, isLast = true) {
  const header = Buffer.alloc(3);
  header.writeUIntLE(length * 8 + type * 2 + Number(isLast), 0, 3);
  return header;
}

const stored = (text) => frame("0050", block(0, text.length), Buffer.from(text));
const repeated = (bytes, times) => Buffer.concat(Array(times).fill(bytes));
const withByteChanged = (bytes, at) => Buffer.from(bytes.with(at, bytes.at(at) ^ 1));

async function start(limits) {
  const watched = await startWatched({ limits });
  const headers = { "content-encoding": "zstd" };
  const send = (body) => watched.callsign.request("POST", "/v1/responses", body, { headers });
  return { ...watched, send, refusalOf: (body) => watched.refusal(() => send(body)) };
}

describe("a body in zstd", () => {
  it.each([
    ["declares its size", SIZED],
    ["was streamed", STREAMED],
  ])("is read up to the limit's last byte when it %s", async (_, body) => {
    const { send, engine } = await start({ body_bytes: 2000 });
    expect((await send(body)).status).toBe(200);
    expect(promptOf(engine)).toEqual(["Rain or sun? ".repeat(200).slice(0, 1967)]);

    const { refusalOf } = await start({ body_bytes: 1999 });
    expect(await refusalOf(body)).toMatchObject({ status: 413, code: "request_too_large" });
  });

  it("may be several frames, with skippable ones between", async () => {
    const { send, engine } = await start();
    const skippable = hex("532a4d1802000000ffff");
    const frames = [stored('{"model":"test-model",'), skippable, stored('"input":"Hi"}')];

    expect((await send(Buffer.concat(frames))).status).toBe(200);
    expect(promptOf(engine)).toEqual(["Hi"]);
  });

  const RUN = Buffer.concat([block(1, 131_072, false), hex("20")]);

  it.each([
    ["expands to 200 MB", packed("200-mb-streamed")],
    ["repeats one byte for 4 GB", frame("0050", repeated(RUN, 32_000), block(0, 0))],
    ["declares a size of 2^56", frame("e00000000000000001", block(0, 0))],
    ["is too large only in the sum of its frames", repeated(SIZED, 17_000)],
  ])("is too large when it %s, and the next one is still read", async (_, body) => {
    const { send, refusalOf } = await start();
    expect(await refusalOf(body)).toMatchObject({
      status: 413,
      message: expect.stringContaining("limits.body_bytes"),
    });
    expect((await send(STREAMED)).status).toBe(200);
  });

  it("is refused when it asks for a huge window, however little it holds", async () => {
    const { refusalOf } = await start();
    expect(await refusalOf(packed("2000-bytes-1-gib-window"))).toMatchObject({
      status: 400,
      code: "limit_exceeded",
      message: expect.stringContaining("window of 1073741824 bytes"),
    });
  });

  it.each([
    ["is plain JSON", Buffer.from('{"input":"Hi"}'), "magic number"],
    ["has bytes after its end", Buffer.concat([SIZED, hex("00000000")]), "magic number"],
    ["is cut", STREAMED.subarray(0, -5), "ends in the middle"],
    ["has a wrong checksum", withByteChanged(STREAMED, -1), "corrupt"],
    ["understates its size", frame("2002", block(0, 3), Buffer.from("{ }")), "corrupt"],
    ["needs a dictionary", frame("015007", block(0, 2), Buffer.from("{}")), "dictionary"],
    ["is a million empty blocks", frame("0050", Buffer.alloc(3e6), block(0, 0)), "32768 blocks"],
  ])("is a 400 that says why when it %s", async (_, body, cause) => {
    const { send, refusalOf } = await start();
    expect(await refusalOf(body)).toMatchObject({
      status: 400,
      message: expect.stringMatching(`not valid zstd: .*${cause}`),
    });
    expect((await send(SIZED)).status).toBe(200);
  });
});
