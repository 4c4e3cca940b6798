import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { limitsSchema } from "../src/protocol/limits.ts";
import { parseCreateRequest } from "../src/protocol/request.ts";
import { DEFAULT_TIMINGS } from "../src/turn/heartbeat.ts";
import { startWithEngine } from "./support/callsign.ts";
import { callsReply, textReply, think } from "./support/chat-frames.ts";
import { describeWithCorpus, readCorpus } from "./support/corpus.ts";
import {
  ALL_EVENTS,
  ALL_FIELDS,
  EVENTS,
  FIELDS,
  ITEMS,
  MESSAGES,
  matches,
  missing,
  namesOf,
  PARTS,
  RELAYED,
  RESPONSE_FIELDS,
  ROOT,
  ROUTES,
  read,
  TOOLS,
} from "./support/coverage-page.ts";
import { held, raw, startEngine, status, toSse } from "./support/engine.ts";
import { ITEM_SAMPLES, PART_SAMPLES } from "./support/item-samples.ts";
import { assistant, typesOf, user, WEATHER } from "./support/items.ts";
import { IMAGE } from "./support/mcp-studio.ts";
import * as up from "./support/responses-frames.ts";
import { startResponses } from "./support/responses-upstream.ts";
import { openSocket } from "./support/socket.ts";
import { startSmallModel } from "./support/tokens/small-model.ts";
import { templateFor } from "./support/tokens/small-model-templates.ts";

const WINDOW = 5_000;
const THOUGHT = up.reasoning({ content: up.thoughtsOf("Let me see. ".repeat(20)) });
const THOUGHT_TEXT = THOUGHT.content[0].text;

const withinWindow = (frames) => (response, body) =>
  JSON.stringify(body).length > WINDOW
    ? status(400, { error: { code: "context_length_exceeded", message: "Too long." } })(response)
    : raw(toSse(frames))(response);

/** In the order of the page's columns. Each model thinks, and then answers. */
const UPSTREAMS = {
  chat: (settings) =>
    startWithEngine([withinWindow([think(THOUGHT_TEXT), ...textReply("{}")])], settings),
  responses: (settings) =>
    startResponses([withinWindow(up.replyOf(THOUGHT, up.message("{}")))], settings),
  tokens: (settings) =>
    startSmallModel([`<think>${THOUGHT_TEXT}</think>{}`], {
      template: templateFor("hermes", "{{ reasoning_effort }}{{ note }}"),
      model: { window: WINDOW },
      ...settings,
    }),
};

/** An MCP server with the one tool `look`. It fails the method that its `failing` names. */
async function startMcp() {
  const server = await startEngine((response, { id, method, params } = {}) => {
    if (id === undefined) return status(method ? 202 : 405, "")(response);
    const { protocolVersion } = params ?? {};
    const result = {
      initialize: { protocolVersion, capabilities: {}, serverInfo: { name: "m", version: "1" } },
      "tools/list": { tools: [{ name: "look", inputSchema: { type: "object" } }] },
      "tools/call": {
        content: [{ type: "text", text: "Found." }, ...(params?.arguments?.prompt ? [IMAGE] : [])],
      },
    }[method];
    const answer = method === server.failing ? { error: { code: 1, message: "No." } } : { result };
    status(200, { jsonrpc: "2.0", id, ...answer })(response);
  });
  const mcp = { servers: { docs: { url: server.url } } };
  const look = { server: "docs", tool: "look" };
  return {
    server,
    mcp,
    bound: { ...mcp, web_search: look, code_interpreter: look, image_generation: look },
  };
}

const MCP = { type: "mcp", server_label: "docs", require_approval: "never" };
const HISTORY = [user("a"), THOUGHT, assistant("b"), user("c")];
const statusOf = (reply) => reply.status;
const summaryOf = ({ body }) => body.output[0].summary;

/** `[value, the rest of the request, what it changes]`. The last is for what no upstream is told. */
const FIELD_SAMPLES = {
  model: ["test-model", { model: undefined }, statusOf],
  input: ["Bye"],
  instructions: ["Be brief."],
  stream: [true, {}, ({ events }) => Boolean(events)],
  store: [false, {}, ({ fetched }) => fetched.status],
  previous_response_id: [async (callsign) => (await callsign.create({ input: "a" })).id],
  conversation: [
    async (callsign) => (await callsign.post("/v1/conversations", { items: [user("a")] })).id,
  ],
  metadata: [{ a: "b" }, {}, ({ fetched }) => fetched.body.metadata],
  background: [true, {}, ({ body }) => body.status],
  truncation: ["auto", { input: [user("a".repeat(WINDOW)), ...HISTORY.slice(2)] }, statusOf],
  context_management: [[{ type: "compaction", compact_threshold: 1 }], { input: HISTORY }],
  tools: [[WEATHER]],
  tool_choice: ["none", { tools: [WEATHER] }],
  parallel_tool_calls: [false, { tools: [MCP] }, ({ mcpCalls }) => mcpCalls],
  "text.format": [{ type: "json_object" }],
  "text.verbosity": ["low"],
  "reasoning.effort": ["high"],
  "reasoning.summary": ["auto", {}, summaryOf],
  "reasoning.generate_summary": ["auto", {}, summaryOf],
  "reasoning.context": ["all_turns", { input: HISTORY }],
  "reasoning.mode": ["pro"],
  include: [
    ["reasoning.encrypted_content"],
    {},
    ({ body }) => body.output[0].encrypted_content.length,
  ],
  max_output_tokens: [1_000],
  max_tool_calls: [1, { tools: [MCP] }, ({ mcpCalls }) => mcpCalls],
  stream_options: [{ include_obfuscation: true }, { stream: true }],
  stop: ["}", {}, ({ body, sent }) => [body.output.at(-1).content, sent]],
  chat_template_kwargs: [{ note: "a" }],
  prompt: [{ id: "pmpt_1" }],
  ...each(0.5, "temperature", "top_p", "presence_penalty", "frequency_penalty", "min_p"),
  ...each(2, "top_logprobs", "top_k", "seed", "repetition_penalty"),
  ...each("a", "service_tier", "user", "safety_identifier"),
  ...each("a", "prompt_cache_key", "prompt_cache_retention"),
  ...each({ a: "b" }, "prompt_cache_options", "moderation", "access_programs", "image"),
  ...each({ a: "b" }, "reasoning.experimental", "background_options", "storage_routing"),
  multi_agent: [{ enabled: true }],
  "prompt_cache_options.prewarm": [true, {}, ({ body }) => body.output.length],
};

function each(value, ...fields) {
  return Object.fromEntries(fields.map((field) => [field, [value]]));
}

/** The fields of a tool, by its row's variant or else by its type. */
const TOOL_SAMPLES = {
  function: WEATHER,
  custom: { name: "run" },
  namespace: { name: "sky", tools: [WEATHER] },
  mcp: MCP,
  '`execution: "client"`': { execution: "client" },
  "a `connector_id`": { server_label: "mail", connector_id: "connector_gmail" },
  "a container": { environment: { type: "container_auto" } },
  "the tenant's stores": async (callsign) => ({
    vector_store_ids: [(await callsign.post("/v1/vector_stores", {})).id],
  }),
  "an unknown store": { vector_store_ids: ["vs_unknown"] },
};

const LOOK = "mcp__docs__look";

/** A model calls the MCP tool twice at once, and then answers. */
const LOOKS = {
  chat: [callsReply([LOOK], [LOOK]), textReply()],
  responses: [
    up.replyOf(...["a", "b"].map((city) => up.weatherCall(city, { name: LOOK }))),
    up.replyOf(up.message()),
  ],
  tokens: [`<tool_call>{"name": "${LOOK}", "arguments": {}}</tool_call>`.repeat(2), "Found."],
};

describe.each(Object.keys(UPSTREAMS))("the page's column for %s", (protocol) => {
  const column = Object.keys(UPSTREAMS).indexOf(protocol);
  const marked = (table) => table.map((row) => ({ ...row, mark: row.cells[column] }));

  async function start({ isBound, calls }) {
    const { server, mcp, bound } = await startMcp();
    const { callsign, engine } = await UPSTREAMS[protocol]({ mcp: isBound ? bound : mcp });

    /** The reply to a request, and what the upstream was last sent for it. */
    async function ask(request) {
      if (calls) engine.answer(...LOOKS[protocol]);
      const reply = await callsign.attempt({ input: "Hi", ...request });
      const fetched = await callsign.request("GET", `/v1/responses/${reply.body?.id}`);
      const methods = server.requests.splice(0).map(({ body }) => body?.method);
      const mcpCalls = methods.filter((method) => method === "tools/call").length;
      const sent = (engine.generations ?? engine.requests).splice(0).at(-1)?.body;
      return { ...reply, fetched, mcpCalls, sent };
    }
    return { callsign, ask };
  }

  /** What is supported makes a difference to a plain request, and what is ignored makes none. */
  function markOf(reply, plain, param, effectOf = ({ sent }) => sent) {
    const refusal = param.endsWith("vector_store_ids") ? 404 : 400;
    if (reply.status === refusal && reply.error.param === param && !reply.sent) return "refused";
    expect(reply.status, reply.text).toBe(200);
    const isSame = JSON.stringify(effectOf(reply)) === JSON.stringify(effectOf(plain));
    return isSame ? "ignored" : "supported";
  }

  it.each(marked(FIELDS))("is right that the field $name is $mark", async ({ name, mark }) => {
    const [sample, rest = {}, effectOf] = FIELD_SAMPLES[name];
    const [outer, inner] = name.split(".");
    const { callsign, ask } = await start({ calls: rest.tools?.includes(MCP) });
    const value = typeof sample === "function" ? await sample(callsign) : sample;

    const plain = await ask(rest);
    const reply = await ask({ ...rest, [outer]: inner ? { [inner]: value } : value });
    expect(markOf(reply, plain, name, effectOf)).toBe(mark);
  });

  it.each(marked(ITEMS))("is right that the item $name is $mark", async ({ name, mark }) => {
    const { callsign, ask } = await start({});
    const sample = ITEM_SAMPLES.find((each) => each.type === name);
    const items = await sample.items(callsign);
    expect(typesOf(items)).toContain(name);

    const around = (middle) => [user("a"), ...middle, ...(sample.after ?? [user("b")])];
    const plain = await ask({ ...sample.request, input: around([]) });
    const reply = await ask({ ...sample.request, input: around(items) });
    expect(markOf(reply, plain, "input")).toBe(mark);
  });

  it.each(marked(PARTS))("is right that the part $name ($variant) is $mark", async (row) => {
    const { ask } = await start({});
    const text = { type: "input_text", text: "a" };
    const part = { type: row.name, ...PART_SAMPLES[row.variant ?? row.name] };

    const plain = await ask({ input: [user([text])] });
    expect(markOf(await ask({ input: [user([text, part])] }), plain, "input")).toBe(row.mark);
  });

  it.each(marked(TOOLS))("is right that the tool $name ($variant) is $mark", async (row) => {
    const { callsign, ask } = await start({ isBound: /web_search|binding/.test(row.variant) });
    const plain = await ask({});
    const sample = TOOL_SAMPLES[row.variant ?? row.name];
    const fields = typeof sample === "function" ? await sample(callsign) : sample;
    const reply = await ask({ tools: [{ type: row.name, ...fields }] });

    const param = row.name === "file_search" ? "tools[0].vector_store_ids" : "tools[0].type";
    expect(markOf(reply, plain, param)).toBe(row.mark);
    const omitted = reply.headers.get("x-callsign-omitted-tools");
    expect(omitted).toBe(row.mark === "ignored" ? row.name : null);
  });
});

describe("the page", () => {
  it.each(ROUTES)("is right that $name ($variant) is $mark", async ({ name, variant, mark }) => {
    const { callsign } = await UPSTREAMS.chat();
    if (variant) {
      const socket = await openSocket(callsign.url, { path: name.split(" ")[1] });
      expect([mark, (await socket.turn({ input: "Hi" })).status]).toEqual([
        "supported",
        "completed",
      ]);
      return;
    }

    const items = [{ ...user("a"), id: "msg_1" }];
    const { id } = name.includes("conversations")
      ? await callsign.post("/v1/conversations", { items })
      : (await callsign.stream({ input: "Hi", background: true })).response;
    const [method, path] = name.replace("{id}", id).replace("{item_id}", "msg_1").split(" ");
    const body = { model: "test-model", input: "Hi", items: [user("b")], metadata: {} };

    const sent = method === "POST" ? body : undefined;
    const reply = await callsign.request(method, path.replace("=N", "=-1"), sent);
    expect({ 200: "supported", 404: "refused" }[reply.status], reply.text).toBe(mark);
  });

  it("has every field that the request's schema reads", async () => {
    const asked = [];
    const watched = (object, prefix = "") =>
      new Proxy(object, {
        get(target, field) {
          if (typeof field === "string" && !(field in Object.prototype)) asked.push(prefix + field);
          return target[field];
        },
      });
    const body = { model: "m", text: watched({}, "text."), reasoning: watched({}, "reasoning.") };
    await parseCreateRequest(watched(body), limitsSchema.parse({}));

    expect(asked).toEqual(expect.arrayContaining(["top_k", "reasoning.mode"]));
    expect(missing(asked, ALL_FIELDS)).toEqual([]);
  });

  it("has every event that the code names", () => {
    const code = [
      "protocol",
      "turn/builder",
      "hosted/mcp",
      "hosted/code-interpreter",
      "frontends/responses/socket",
    ]
      .flatMap((folder) =>
        readdirSync(new URL(`src/${folder}`, ROOT)).map((file) => `src/${folder}/${file}`),
      )
      .filter((file) => file.endsWith(".ts") && !file.endsWith("dialects.ts"));
    // A name may be finished at run time, so it need only begin one on the page.
    const stems = matches(code.map(read).join(), /["`](response\.[\w.]+)/g);

    expect(stems).toContain("response.created");
    expect(stems.filter((stem) => !ALL_EVENTS.some((name) => name.startsWith(stem)))).toEqual([]);
  });

  it("has exactly the events that turns of every kind send", async () => {
    const { server, bound } = await startMcp();
    const routerOptions = { ...DEFAULT_TIMINGS, statusWaitMs: 10, keepaliveMs: 20 };
    const { callsign, engine } = await startResponses([], { mcp: bound, routerOptions });
    const socket = await openSocket(callsign.url);
    const turn = (body, ...answers) => {
      engine.answer(...answers, up.replyOf(up.message()));
      return socket.turn({ input: "Hi", ...body });
    };
    const callTo = (name, args = '{"query":"a"}') =>
      up.replyOf(up.weatherCall("a", { name, arguments: args }));

    const annotations = [{ type: "file_path", file_id: "file_1", index: 0 }];
    const content = [up.textPart("See.", { annotations }), { type: "refusal", refusal: "No." }];
    await turn(
      { reasoning: { summary: "auto" } },
      up.replyOf(THOUGHT, up.message("", { content })),
    );
    await turn({}, [up.CREATED, up.terminal([up.message()], up.CUT)]);
    await turn({}, up.streamOf(up.message()));
    await turn({ tools: [{ type: "custom", name: "run" }] }, callTo("run", '{"input":"ls"}'));
    await turn({ tools: [{ type: "web_search" }] }, callTo("web_search"));
    await turn({ tools: [{ type: "code_interpreter" }] }, callTo("python", '{"code":"1"}'));
    await turn(
      { tools: [{ type: "image_generation" }] },
      callTo("image_generation", '{"prompt":"a"}'),
    );
    const stores = await TOOL_SAMPLES["the tenant's stores"](callsign);
    await turn(
      { tools: [{ type: "file_search", ...stores }] },
      callTo("file_search", '{"queries":["a"]}'),
    );
    for (const failing of [undefined, "tools/call", "tools/list"]) {
      server.failing = failing;
      await turn({ tools: [MCP] }, callTo(LOOK));
    }

    const slow = held([up.CREATED], callTo("get_weather").slice(1));
    engine.answer(slow, up.replyOf(up.message()));
    socket.create({ input: "Hi", tools: [WEATHER] });
    await socket.until("keepalive");
    slow.release();
    socket.steer((await socket.end()).id, "In Celsius.");
    await socket.until("response.steer.pending");
    socket.steer("resp_unknown", "In Celsius.");
    await socket.until("response.steer.failed");

    const { events } = await callsign.stream({ input: "Hi", background: true });
    const supported = namesOf(EVENTS.filter(({ mark }) => mark === "supported"));
    expect(new Set(typesOf([...socket.frames, ...events]))).toEqual(new Set(namesOf(EVENTS)));
    expect(supported).toEqual(namesOf(EVENTS));
  });

  it.each(RELAYED)("is right that an upstream's $name is $mark", async ({ name, mark }) => {
    const type = /^response\.(\w+_call)/.exec(name)?.[1] ?? "file_search_call";
    const item = { type, id: "item_up", status: "completed" };
    const event = { type: name, item_id: item.id, output_index: 0 };
    const frames = [up.CREATED, up.added(item), event, up.done(item), up.terminal([item])];
    const { callsign } = await startResponses([frames]);

    const { events, response } = await callsign.stream({ input: "Hi" });
    expect(response.status).toBe("completed");
    expect(typesOf(events).includes(name) ? "supported" : "ignored").toBe(mark);
  });

  it.each(RESPONSE_FIELDS)("is right that an upstream's $name is $mark", async ({ name, mark }) => {
    const items = [up.message()];
    const frames = [...up.streamOf(...items), up.terminal(items, { [name]: { a: 1 } })];
    const { callsign } = await startResponses([frames]);

    const { response } = await callsign.stream({ input: "Hi" });
    expect(await callsign.get(`/v1/responses/${response.id}`)).toEqual(response);
    expect(response[name]?.a === 1 ? "supported" : "ignored").toBe(mark);
  });

  it.each(MESSAGES)("is right that a client's $name is $mark", async ({ name, mark }) => {
    const socket = await openSocket((await UPSTREAMS.chat()).callsign.url);
    const { id } = await socket.turn({ input: "Hi" });
    const model = name === "response.create" ? "test-model" : undefined;
    socket.send({ type: name.replace("*", "append"), model, previous_response_id: id, input: "a" });

    const { error } = await socket.next();
    expect(error ? `refused ${error.param}` : "supported").toBe(mark.replace("refused", "$& type"));
  });
});

describeWithCorpus("the page, beside OpenAI's OpenAPI file,", () => {
  const spec = () => JSON.parse(readCorpus("specs", "openai-2026-08-21.openapi.json"));

  /** The properties of a schema and of all that it is composed of. */
  function propertiesOf(name) {
    const { schemas } = spec().components;
    const expand = ({ $ref, allOf = [], anyOf = [], oneOf = [], properties = {} }) =>
      $ref
        ? expand(schemas[$ref.split("/").at(-1)])
        : [...Object.entries(properties), ...[...allOf, ...anyOf, ...oneOf].flatMap(expand)];
    return expand(schemas[name]);
  }
  const fieldsIn = (name, prefix = "") => propertiesOf(name).map(([field]) => prefix + field);
  const typesIn = (name) =>
    propertiesOf(name).flatMap(([field, schema]) => (field === "type" ? schema.enum : []));
  const unnamed = (route) => route.replace(/\{\w+\}/g, "{}");

  function routes() {
    return Object.entries(spec().paths)
      .filter(([path]) => /^\/(responses|conversations)/.test(path))
      .flatMap(([path, methods]) =>
        Object.keys(methods).map((method) => unnamed(`${method.toUpperCase()} /v1${path}`)),
      );
  }

  it.each([
    ["route", routes, namesOf(ROUTES).map(unnamed)],
    ["field", () => fieldsIn("CreateResponse"), ALL_FIELDS],
    ["option of 'text'", () => fieldsIn("ResponseTextParam", "text."), ALL_FIELDS],
    ["option of 'reasoning'", () => fieldsIn("Reasoning", "reasoning."), ALL_FIELDS],
    ["tool", () => typesIn("Tool"), namesOf(TOOLS)],
    [
      "item",
      () => [...typesIn("InputItem"), ...typesIn("OutputItem")].filter(Boolean),
      namesOf(ITEMS),
    ],
    ["event", () => typesIn("ResponseStreamEvent"), ALL_EVENTS],
    ["event of a WebSocket's server", () => typesIn("ResponsesServerEvent"), ALL_EVENTS],
    ["event of a WebSocket's client", () => typesIn("ResponsesClientEvent"), ALL_EVENTS],
  ])("has every %s", (_, wanted, listed) => {
    expect(wanted()).not.toEqual([]);
    expect(missing(wanted(), listed)).toEqual([]);
  });
});
