import { gzipSync } from "node:zlib";

// The same request in each of the three APIs. A turn has a `model`, and may have `texts`, `images`,
// the schemas of its `tools`, and the arguments of a `pastCall`.

export const APIS = ["responses", "messages", "chat/completions"];

export const many = (length, make) => Array.from({ length }, (_, index) => make(index));

export const imageOf = (bytes) =>
  Buffer.alloc(Math.floor(bytes * 0.75), "image").toString("base64");
const urlOf = (image) => `data:image/png;base64,${image}`;

const nameOf = (index) => `tool_${index}`;
const saying = (texts) =>
  texts.map((content, index) => ({ role: index % 2 ? "assistant" : "user", content }));
const showing = (parts) => (parts.length > 0 ? [{ role: "user", content: parts }] : []);

const WRITERS = {
  responses: ({ texts, images, tools, pastCall }) => ({
    store: false,
    tools: tools.map((parameters, at) => ({ type: "function", name: nameOf(at), parameters })),
    input: [
      ...saying(texts),
      ...showing(images.map((image) => ({ type: "input_image", image_url: urlOf(image) }))),
      ...(pastCall ? callItems(pastCall) : []),
    ],
  }),

  messages: ({ texts, images, tools, pastCall }) => ({
    max_tokens: 1000,
    tools: tools.map((input_schema, at) => ({ name: nameOf(at), input_schema })),
    messages: [
      ...saying(texts),
      ...showing(
        images.map((data) => ({
          type: "image",
          source: { type: "base64", media_type: "image/png", data },
        })),
      ),
      // This API has no JSON inside a string but that of a result.
      ...(pastCall
        ? [
            { role: "assistant", content: [{ type: "tool_use", id: "a", name: "f", input: {} }] },
            ...showing([{ type: "tool_result", tool_use_id: "a", content: pastCall }]),
          ]
        : []),
    ],
  }),

  "chat/completions": ({ texts, images, tools, pastCall }) => ({
    // Without tools, the request is relayed.
    tools:
      tools.length > 0
        ? tools.map((parameters, at) => ({
            type: "function",
            function: { name: nameOf(at), parameters },
          }))
        : undefined,
    messages: [
      ...saying(texts),
      ...showing(images.map((image) => ({ type: "image_url", image_url: { url: urlOf(image) } }))),
      ...(pastCall
        ? [
            {
              role: "assistant",
              tool_calls: [
                { id: "a", type: "function", function: { name: "f", arguments: pastCall } },
              ],
            },
            { role: "tool", tool_call_id: "a", content: "Done." },
          ]
        : []),
    ],
  }),
};

export const callItems = (given) => [
  { type: "function_call", call_id: "a", name: "f", arguments: given },
  { type: "function_call_output", call_id: "a", output: "Done." },
];

export const ONE_TOOL = [{ type: "object" }];

export function bodyFor(api, { model, texts = ["Go"], images = [], tools = ONE_TOOL, pastCall }) {
  return { model, stream: true, ...WRITERS[api]({ texts, images, tools, pastCall }) };
}

/** A request that is serialized once, and can be sent any number of times. */
export function requestOf(path, body, { isCompressed = false } = {}) {
  const bytes = Buffer.from(JSON.stringify(body));
  if (!isCompressed) return { path, bytes };
  return { path, bytes: gzipSync(bytes), headers: { "content-encoding": "gzip" } };
}

export const inEachApi = (turn, options) =>
  APIS.map((api) => requestOf(api, bodyFor(api, turn), options));
