import { readFileSync } from "node:fs";
import { expect } from "vitest";

/** The bytes of a file in test/fixtures/documents/. */
export const documentFixture = (name) =>
  readFileSync(new URL(`../fixtures/documents/${name}`, import.meta.url));

/** A picture of one pixel. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==",
  "base64",
);

/** Uploads a file, by default the fixture of that name, and returns its id. */
export async function uploadDocument({ url }, name, bytes = documentFixture(name), key = "") {
  const body = new FormData();
  body.set("purpose", "user_data");
  body.set("file", new Blob([bytes]), name);
  const headers = key ? { authorization: `Bearer ${key}` } : {};
  const reply = await fetch(`${url}/v1/files`, { method: "POST", body, headers });
  const file = await reply.json();
  expect(file).toMatchObject({ object: "file" });
  return file.id;
}

/** A PDF whose pages may each have a line of text, a picture that fills them, and annotations. */
export function pdfOfPages(pages) {
  const stream = (data, fields = "") =>
    `<<${fields}/Length ${data.length}>> stream\n${data}\nendstream`;
  const resources = "<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>/XObject<</I 3 0 R>>>>";
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Kids[${pages.map((_, at) => `${4 + 2 * at} 0 R`).join(" ")}]/Count ${pages.length}>>`,
    stream("a", "/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8"),
    ...pages.flatMap(({ text = "", isPicture = false, annotations = [] }, at) => [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources${resources}/Contents ${5 + 2 * at} 0 R
        /Annots[${annotations.map((fields) => `<</Rect[0 0 99 9]${fields}>>`).join("")}]>>`,
      stream(
        `${isPicture ? "q 600 0 0 800 0 0 cm /I Do Q" : ""} BT /F 9 Tf 9 9 Td (${text}) Tj ET`,
      ),
    ]),
  ];
  const body = objects.map((object, at) => `${at + 1} 0 obj ${object} endobj\n`).join("");
  return Buffer.from(`%PDF-1.4\n${body}trailer <</Root 1 0 R>>\n%%EOF`);
}
