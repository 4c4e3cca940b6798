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
