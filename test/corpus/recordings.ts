import { listCorpus, readCorpus } from "../support/corpus.ts";
import { raw, status, toSse } from "../support/engine.ts";
import { tool, WEATHER } from "../support/items.ts";

/** Every recording of a Chat Completions or Responses upstream, as `folder/file`. */
export function listRecordings() {
  const inside = (folder) => listCorpus(folder).map((name) => `${folder}/${name}`);
  const recorded = inside("recordings").filter((path) => !/\/(licenses|\w+\.md)$/.test(path));
  const engines = inside("engines").filter((path) => !path.endsWith(".json"));

  return [
    ...recorded.flatMap(inside),
    ...engines.flatMap(inside).filter((path) => /\/(chat|responses)-[^/]+$/.test(path)),
  ];
}

/** A recording as a mock engine's answers, one for each response, and the request to make. */
export function loadRecording(folder, file) {
  const text = readCorpus(folder, file);
  const isCapture = folder.startsWith("engines/");
  const protocol = isCapture ? file.split("-")[0] : folder.split("/")[1];
  const capture = isCapture
    ? JSON.parse(readCorpus(folder, "index.json")).find((each) => each.file === file)
    : { status: 200, request: { tools: toolsCalledIn(text) } };

  let answers = [raw(text)];
  if (file.endsWith(".json")) answers = [status(capture.status, text)];
  if (file.endsWith(".jsonl")) answers = streamsOf(text, protocol).map((each) => raw(toSse(each)));
  return { protocol, answers, request: requestLike(capture.request) };
}

/** These recordings lack their requests, so every name that they hold is offered as a function. */
function toolsCalledIn(text) {
  const names = new Set([...text.matchAll(/"name": ?"(\w+)"/g)].map(([, name]) => name));
  names.delete(WEATHER.name);
  return [WEATHER, ...[...names].map((name) => tool(name))];
}

/** These files have lost their SSE framing, and may hold several responses back to back. */
function streamsOf(text, protocol) {
  const lines = text.trim().split("\n");
  if (protocol === "chat") return [[...lines, "[DONE]"]];

  const streams = [];
  for (const event of lines.map((line) => JSON.parse(line))) {
    if (event.type === "response.created") streams.push([]);
    streams.at(-1).push(event);
  }
  return streams;
}

/** The options of a captured request that bear on how its reply is judged. */
function requestLike({ tools, tool_choice, parallel_tool_calls, max_tokens, max_output_tokens }) {
  const limit = max_output_tokens ?? max_tokens;
  return { input: "Hi", tools, tool_choice, parallel_tool_calls, max_output_tokens: limit };
}
