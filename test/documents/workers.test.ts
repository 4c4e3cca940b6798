import { execFileSync } from "node:child_process";
import { deflateSync } from "node:zlib";
import { strToU8, unzipSync, zipSync } from "fflate";
import { describe, expect, it, vi } from "vitest";
import { Documents } from "../../src/documents/documents.ts";
import { DOCUMENT_LIMITS } from "../../src/documents/limits.ts";
import { documentFixture } from "../support/documents.ts";

const MIB = 2 ** 20;
const NOTE = { filename: "a.txt", bytes: Buffer.from("A note") };

const withLimits = (limits) => new Documents({ ...DOCUMENT_LIMITS, idleMs: 500, ...limits });
const jobOf = (tenant = "a", signal = new AbortController().signal) => ({ tenant, signal });

/** A PDF of one page, whose content is this stream after it has been unpacked twice. */
function pdfOf(packed) {
  return Buffer.concat(
    [
      "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n",
      "2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n",
      "3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Contents 4 0 R>> endobj\n",
      `4 0 obj <</Length ${packed.length}/Filter[/FlateDecode/RunLengthDecode]>> stream\n`,
      packed,
      "\nendstream endobj\ntrailer <</Root 1 0 R>>\n%%EOF",
    ].map((part) => Buffer.from(part)),
  );
}

/** Each pair of bytes is a run of 128 spaces, so this small file unpacks to 512 MiB. */
const PDF_BOMB = {
  filename: "a.pdf",
  bytes: pdfOf(deflateSync(Buffer.alloc(8 * MIB, Buffer.of(129, 32)))),
};

/** A file whose job keeps its worker until `finish` is called. */
function slowFile() {
  const file = { filename: "slow.txt", hasBegun: false };
  const finished = new Promise((resolve) => Object.assign(file, { finish: resolve }));
  async function* bytes() {
    file.hasBegun = true;
    await finished;
    yield NOTE.bytes;
  }
  return Object.assign(file, { bytes: bytes() });
}

function workerIds() {
  const table = execFileSync("ps", ["-A", "-o", "ppid=,pid=,args="], { encoding: "utf8" });
  const rows = table.split("\n").map((line) => line.trim().split(/\s+/));
  return rows
    .filter(
      ([parent, , ...args]) => Number(parent) === process.pid && /document-process/.test(args),
    )
    .map(([, pid]) => pid);
}

describe("a file past a cap", () => {
  const docxBomb = () => {
    const xml = strToU8(`<a>${"<b/>".repeat(4 * MIB)}</a>`);
    const parts = { ...unzipSync(documentFixture("handbook.docx")), "word/document.xml": xml };
    return { filename: "a.docx", bytes: zipSync(parts, { level: 1 }) };
  };

  it.each([
    ["a PDF that unpacks into buffers", () => PDF_BOMB],
    ["a DOCX that unpacks into the heap", docxBomb],
  ])("such as %s ends only its worker", async (_, makeFile) => {
    const documents = withLimits({ workerBytes: 200 * MIB });
    await expect(documents.readText(makeFile(), jobOf())).rejects.toMatchObject({
      code: "invalid_file",
      message: expect.stringContaining("more than 200 MiB of memory"),
    });
    expect(await documents.readText(NOTE, jobOf())).toBe("A note");
  });

  it.each([
    [{ workMs: 1 }, "too_slow", /longer than 0.001 s/],
    [{ fileBytes: 5 }, "too_large", /is larger than/],
    [{ textCharacters: 5 }, "too_large", /more than 5 characters/],
  ])("of %o names it", async (limits, failure, message) => {
    await expect(withLimits(limits).readText(NOTE, jobOf())).rejects.toMatchObject({
      failure,
      message: expect.stringMatching(message),
    });
  });
});

describe("the workers", () => {
  it("leave one for another tenant, and refuse a job that waits too long", async () => {
    const documents = withLimits({ waitMs: 50 });
    const files = [slowFile(), slowFile()];
    const running = files.map((file) => documents.readText(file, jobOf("a")));

    await expect(documents.readText(NOTE, jobOf("a"))).rejects.toMatchObject({
      kind: "overloaded",
    });
    expect(await documents.readText(NOTE, jobOf("b"))).toBe("A note");
    for (const file of files) file.finish();
    expect(await Promise.all(running)).toEqual(["A note", "A note"]);
  });

  it("serve waiting tenants in turn", async () => {
    const documents = withLimits({ workers: 1 });
    const order = [];
    const tenants = ["a", "a", "a", "a", "b", "b"];
    await Promise.all(
      tenants.map((tenant) =>
        documents.readText(NOTE, jobOf(tenant)).then(() => order.push(tenant)),
      ),
    );
    expect(order.join("")).toBe("aababa");
  });

  it.each([
    ["is cancelled", (stop) => stop.abort(new Error("Cancelled")), "Cancelled"],
    ["has ended, and no other comes", () => {}, "A note"],
  ])("end when their job %s", async (_, act, outcome) => {
    const [others, file, stop] = [workerIds(), slowFile(), new AbortController()];
    const own = () => workerIds().filter((pid) => !others.includes(pid));
    const reading = withLimits({}).readText(file, jobOf("a", stop.signal));
    await vi.waitFor(() => expect([file.hasBegun, own().length]).toEqual([true, 1]), 10_000);

    act(stop);
    file.finish();
    expect(await reading.catch(({ message }) => message)).toBe(outcome);
    await vi.waitFor(() => expect(own()).toEqual([]), { timeout: 10_000, interval: 200 });
  });
});
