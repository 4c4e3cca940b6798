import { expect } from "vitest";
import { eventually } from "../store/replicas.ts";
import { callsReply, finish, say } from "./chat-frames.ts";
import { raw, toSse } from "./engine.ts";

/** Uploads a text as a file, and returns its id. */
export async function uploadText({ url }, filename, text, key) {
  const body = new FormData();
  body.set("purpose", "assistants");
  body.set("file", new File([text], filename));
  const headers = key ? { authorization: `Bearer ${key}` } : {};
  const reply = await fetch(`${url}/v1/files`, { method: "POST", body, headers });
  expect(reply.status).toBe(200);
  return (await reply.json()).id;
}

/** Builds a store of `[filename, text, attributes]`. Gives its id, and each file's id by its name. */
export async function buildStore(callsign, files, key) {
  const { id } = await callsign.post("/v1/vector_stores", {});
  const fileIds = {};
  for (const [filename, text, attributes] of files) {
    fileIds[filename] = await uploadText(callsign, filename, text, key);
    await callsign.post(`/v1/vector_stores/${id}/files`, {
      file_id: fileIds[filename],
      attributes,
    });
  }
  await eventually(async () => {
    expect((await callsign.get(`/v1/vector_stores/${id}`)).file_counts.completed).toBe(
      files.length,
    );
  });
  return { id, fileIds };
}

/** The engine's reply that searches the files. */
export const searches = (...queries) => callsReply(["file_search", { queries }]);

/** The passages in a result of a search, as a model reads them. */
export const passagesIn = (result = "") =>
  result.split("\n").flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));

/** The passages of the last result in a Chat Completions request. */
export const lastPassages = ({ messages }) =>
  passagesIn(messages.findLast(({ role }) => role === "tool")?.content);

/** An engine's answer that writes what `write` makes of the passages, a few characters at a time. */
export const answersWith =
  (write, reason = "stop") =>
  (response, body) => {
    const pieces = write(lastPassages(body)).match(/.{1,3}/gsu);
    return raw(toSse([...pieces.map(say), ...finish(reason)]))(response);
  };

/** A model that searches for the user's last message, and then quotes and cites what it has found. */
export function librarian(response, body) {
  const { role, content } = body.messages.at(-1);
  if (role !== "tool") return raw(toSse(searches(content)))(response);
  const quote = (passages) => passages.map(({ text, cite }) => `${text} ${cite}`).join("\n");
  return answersWith((passages) => quote(passages) || "Nothing.")(response, body);
}
