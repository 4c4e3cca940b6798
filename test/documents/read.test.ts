import { strToU8, unzipSync, zipSync } from "fflate";
import { describe, expect, it } from "vitest";
import { documents } from "../../src/documents/documents.ts";
import { documentFixture, PNG, pdfOfPages } from "../support/documents.ts";

const JOB = { tenant: "a", signal: new AbortController().signal };
const read = (filename, bytes = documentFixture(filename)) =>
  documents.readText({ filename, bytes: Buffer.from(bytes) }, JOB);

const [PDF, DOCX] = [documentFixture("handbook.pdf"), documentFixture("handbook.docx")];
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

describe("a text file", () => {
  const TEXT = "Größe;Preis\n港;42 €\n";

  it.each([
    ["UTF-8", TEXT],
    ["UTF-8 with a byte order mark", `\ufeff${TEXT}`],
    ["UTF-16LE", utf16(TEXT)],
    ["UTF-16BE", utf16(TEXT).swap16()],
    ["CRLF", TEXT.replaceAll("\n", "\r\n")],
    ["UTF-8 with a stray NUL", TEXT.replace(";", ";\0")],
    ["CR", TEXT.replaceAll("\n", "\r")],
  ])("in %s gives the same text", async (_, bytes) => {
    expect(await read("prices.CSV", bytes)).toBe(TEXT);
  });

  it.each([
    ["notes.md", "# Notes\n\nA PDF begins with %PDF-1.7, and a page with <html>."],
    ["Makefile", "BM = 1\nall:\n\techo '<b>'"],
    ["page.php", "<!doctype html><?php echo $name ?>"],
    ["data.json", '{"a": "<|endoftext|>"}'],
    ["long.txt", `a${"😀".repeat(200_000)}`],
  ])("named %s stays as it is", async (name, text) => {
    expect(await read(name, text)).toBe(text);
  });
});

describe("a web page", () => {
  const page = (head = "") =>
    `<!DOCTYPE html><html><head>${head}<title>Café</title><style>p{}</style></head><body>
     <script>var hidden</script><h1>Prices &amp; fees</h1><p>See <a href="/x">“this”</a>.</p>
     <table><tr><th>Berth<th>Fee<tr><td>North<td>42 €</table></body></html>`;
  const asWindows1252 = (text) =>
    Buffer.from(text.replace("€", "\x80").replace("“", "\x93").replace("”", "\x94"), "latin1");

  it.each([
    ["UTF-8", "a.html", page()],
    ["a declared Windows-1252", "a.HTM", asWindows1252(page('<meta charset="windows-1252">'))],
    ["UTF-16, whatever it declares", "a.html", utf16(page('<meta charset="utf-8">'))],
    ["UTF-16 under Word's extension", "a.doc", utf16(page())],
    ["a file without an extension", "index", page()],
  ])("in %s gives the text that it shows", async (_, name, bytes) => {
    expect(await read(name, bytes)).toBe(
      "Café\n\n\nPrices & fees\n\nSee “this”.\n\n| Berth | Fee\n| North | 42 €",
    );
  });
});

describe("markup", () => {
  it.each([
    ["10<sup>6</sup> litres on the 1<sup>st</sup>", "10^6 litres on the 1st"],
    ["Hafen&shy;meister", "Hafenmeister"],
    ["<table><tr><td><div>w</div>x<td><div><p>y</p></div><td>z</table>", "| w x | y | z"],
    ["<table><tr><td colspan=2>A<td>B<tr><td>x<td>y<td>z</table>", "| A | | B\n| x | y | z"],
    ["<center>a</center><center>b</center><menu><li>c<li>d</menu>", "a\nb\nc\nd"],
    ["<legend>a</legend><label>b</label><button>c</button><button>d</button>", "a\nb c d"],
  ])("such as %s keeps its words and numbers apart", async (html, text) => {
    expect((await read("a.html", html)).trim()).toBe(text);
  });

  it.each([
    ['<w:fldSimple w:instr="REF a"><w:r><w:t>4.2</w:t></w:r></w:fldSimple>', "See 4.2"],
    ['<w:fldSimple w:instr="PAGE"/>', "See"],
    ['<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>6</w:t></w:r>', "See ^6"],
    ['<m:oMath xmlns:m="m"><m:r><m:t>x</m:t></m:r></m:oMath>', "See [An equation is left out.]"],
  ])("of Word's such as %s is not lost in silence", async (markup, text) => {
    const xml = `<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
      <w:body><w:p><w:r><w:t>See </w:t></w:r>${markup}</w:p></w:body></w:document>`;
    const parts = { ...unzipSync(DOCX), "word/document.xml": strToU8(xml) };
    expect(await read("a.docx", zipSync(parts))).toBe(text);
  });
});

describe("a PDF", () => {
  it("that is a form has what was filled in", async () => {
    const annotations = [
      "/Subtype/Widget/FT/Tx/T(name)/V(Ada Lovelace)",
      "/Subtype/Widget/FT/Tx/T(f2)/TU(Boat)/V(Tern)",
      "/Subtype/Widget/FT/Tx/T(unanswered)",
      "/Subtype/Widget/FT/Btn/T(paid)/V/Yes",
      "/Subtype/Widget/FT/Btn/T(late)/V/Off",
      "/Subtype/FreeText/Contents(Typed on the page)",
    ];
    expect(await read("a.pdf", pdfOfPages([{ text: "Application", annotations }]))).toBe(
      "Application\nTyped on the page\nname: Ada Lovelace\nBoat: Tern\npaid: Yes",
    );
  });

  it("of slides on a picture is not taken for a scan", async () => {
    const texts = ["The harbour opens at eight on each working day", "It closes at four"];
    const slides = pdfOfPages(texts.map((text) => ({ text, isPicture: true })));
    expect(await read("a.pdf", slides)).toBe(texts.join("\n\n"));
  });

  it.each([
    ["handbook.pdf", PDF],
    ["owner-password.pdf", undefined],
    ["handbook", PDF],
    ["handbook.docx", PDF],
    ["MAILED.PDF", Buffer.concat([Buffer.from("\r\n"), PDF])],
  ])("named %s is read one column after the other", async (name, bytes) => {
    expect((await read(name, bytes)).replaceAll("\n", " ")).toMatch(
      /Café hours.*North 42 €.*The left column says that every boat must report.*The right column.*港口每天开放。/,
    );
  });

  it.each([
    ["ligatures.pdf", "The office files affidavits on the first floor"],
    ["cjk-unembedded.pdf", "港は毎日開いています。"],
    ["short-logo.pdf", "The code is 4711."],
    ["partly-scanned.pdf", "of this file.\n\n[Page 2 has no text.]"],
  ])("%s has its text", async (name, text) => {
    expect(await read(name)).toContain(text);
  });
});

it.each(["handbook.docx", "handbook.pdf", "handbook"])(
  "a DOCX named %s has its table's rows and its footnote",
  async (name) => {
    const text = await read(name, DOCX);
    expect(text).toContain("| Berth | Note | Fee\n| North | | 42 €");
    expect(text).toMatch(/8 to 16\.\[1\].*1\. It closes at noon on Fridays\./s);
  },
);

describe("a file without a text", () => {
  const zeroed = (offset) => {
    const start = PDF.indexOf("stream\n") + offset;
    return Buffer.from(PDF).fill(0, start, start + 64);
  };
  const stamped = [9, 10].map((page) => ({
    text: `Case 1:24-cv-01234 Document 17 Filed 03/04/24 Page ${page} of 10`,
    isPicture: true,
  }));
  const withWrongLetter = () => {
    const stored = Buffer.from(zipSync(unzipSync(DOCX), { level: 0 }));
    return stored.fill("X", stored.indexOf("Berth"), stored.indexOf("Berth") + 1);
  };
  const withoutBody = () => zipSync({ ...unzipSync(DOCX), "word/document.xml": strToU8("<w:doc") });

  it.each([
    ["scan-fax.pdf", "scanned", "invalid_file"],
    ["scan-stamped.pdf", "scanned", "invalid_file"],
    ["filed.pdf", "scanned", "invalid_file", pdfOfPages(stamped)],
    ["blank-cover.pdf", "scanned", "invalid_file", pdfOfPages([{}, { isPicture: true }])],
    ["deep.html", "too_large", "invalid_file", "<b>a".repeat(30_000)],
    ["saved.mhtml", "unsupported_format", "unsupported_file", "MIME-Version: 1.0\n\nCaf=C3=A9"],
    ["unmapped.pdf", "unmapped_fonts", "invalid_file"],
    ["user-password.pdf", "encrypted", "invalid_file"],
    ["password.docx", "encrypted", "invalid_file"],
    ["blank.pdf", "empty", "invalid_file"],
    ["blank.txt", "empty", "invalid_file", " \r\n"],
    ["nothing.txt", "empty", "invalid_file", ""],
    ["cut.pdf", "damaged", "invalid_file", PDF.subarray(0, 14_000)],
    ["bad-header.pdf", "damaged", "invalid_file", zeroed(7)],
    ["bad-stream.pdf", "damaged", "invalid_file", zeroed(200)],
    ["zeros.pdf", "damaged", "invalid_file", Buffer.alloc(100)],
    ["cut.docx", "damaged", "invalid_file", DOCX.subarray(0, 3000)],
    ["bad-checksum.docx", "damaged", "invalid_file", withWrongLetter()],
    ["bad-xml.docx", "damaged", "invalid_file", withoutBody()],
    ["handbook.doc", "unsupported_format", "unsupported_file"],
    ["a.rtf", "unsupported_format", "unsupported_file", "{\\rtf1 Caf\\'e9}"],
    ["picture.txt", "unsupported_format", "unsupported_file", PNG],
    ["1252.csv", "unknown_encoding", "unsupported_file", Buffer.from("Größe", "latin1")],
    ["1252.html", "unknown_encoding", "unsupported_file", Buffer.from("<p>Größe", "latin1")],
    ["unmarked.txt", "unknown_encoding", "unsupported_file", Buffer.from("Size", "utf16le")],
  ])("named %s fails as %s", async (name, failure, code, bytes = undefined) => {
    await expect(read(name, bytes)).rejects.toMatchObject({ failure, code });
  });
});
