import { expect, it } from "vitest";
import { startWithEngine } from "../support/callsign.ts";
import { callReply, textReply } from "../support/chat-frames.ts";
import { describeWithCorpus, listCorpus, readCorpus } from "../support/corpus.ts";
import { status } from "../support/engine.ts";
import { assistant, callsOf, WEATHER } from "../support/items.ts";
import { message, replyOf, weatherCall } from "../support/responses-frames.ts";

const FILES = listCorpus("clients").filter((name) => name.endsWith(".json"));

/**
 * The rest need what a capture cannot bring back: a socket, a run in progress, or a compaction
 * sealed with our key. Those are tested with the real clients.
 */
function isReplayable({ method, path, body }) {
  if (!/^(GET|POST|DELETE)$/.test(method)) return false;
  if (/\/(cancel|completions)$|stream=true/.test(path)) return false;
  return !(Array.isArray(body?.input) && body.input.some(({ type }) => type === "compaction"));
}

const PROTOCOLS = {
  chat: { says: textReply, calls: (cities) => callReply(...cities) },
  responses: {
    says: (text) => replyOf(message(text)),
    calls: (cities) => replyOf(...cities.map((city) => weatherCall(city))),
  },
};

/** A value that fits one of the captured formats. */
function exampleOf({ type, properties = {} }) {
  if (type !== "object") return { string: "a", array: [], boolean: true }[type] ?? 1;
  return Object.fromEntries(
    Object.entries(properties).map(([key, each]) => [key, exampleOf(each)]),
  );
}

/** Makes the state that a captured request refers to, and puts the live ids in its place. */
async function revive({ path, body }, { callsign, engine }, { says, calls }) {
  const items = [body?.input ?? body?.items ?? []].flat();
  const live = new Map();

  const referred = items.filter(({ type }) => type === "item_reference");
  const seeds = referred.map(({ id }) =>
    id.startsWith("rs_") ? { type: "reasoning", id, summary: [] } : { ...assistant("Earlier"), id },
  );
  if (seeds.length > 0) await callsign.post("/v1/conversations", { items: seeds });

  const [oldConversation] = `${path} ${JSON.stringify(body?.conversation)}`.match(/conv_\w+/) ?? [];
  const held = (path.match(/item_\w+/) ?? []).map((id) => ({ ...assistant("Earlier"), id }));
  const conversation =
    oldConversation && (await callsign.post("/v1/conversations", { items: held })).id;
  if (conversation) live.set(oldConversation, conversation);

  const oldResponse = body?.previous_response_id ?? path.match(/resp_\w+/)?.[0];
  const callIds = items.flatMap(({ call_id }) => call_id ?? []);
  const answered = callIds.filter((id) => callIds.indexOf(id) === callIds.lastIndexOf(id));

  if (oldResponse || answered.length > 0) {
    engine.answer(answered.length > 0 ? calls(answered) : says());
    const earlier = await callsign.create({ input: "Earlier", tools: [WEATHER], conversation });
    live.set(oldResponse, earlier.id);
    for (const [at, { call_id }] of callsOf(earlier).entries()) live.set(answered[at], call_id);
  }

  const schema = body?.text?.format?.schema;
  engine.answer(says(schema && JSON.stringify(exampleOf(schema))));
  const json = JSON.stringify({ path, body });
  return JSON.parse(json.replace(/\b(conv|resp|call)_\w+/g, (id) => live.get(id) ?? id));
}

describeWithCorpus.each(Object.keys(PROTOCOLS))(
  "captured requests, on a %s upstream",
  (protocol) => {
    it("come from many clients", () => {
      expect(FILES.length).toBeGreaterThan(10);
    });

    it.each(FILES)("of %s are all accepted", async (file) => {
      const started = await startWithEngine([], { upstream: { protocol } });
      const { scenarios } = JSON.parse(readCorpus("clients", file));

      for (const [name, requests] of Object.entries(scenarios)) {
        for (const captured of requests.filter(isReplayable)) {
          const { path, body } = await revive(captured, started, PROTOCOLS[protocol]);
          if (path.startsWith("/models"))
            started.engine.answer(status(200, { data: [{ id: "m" }] }));

          const reply = await started.callsign.request(captured.method, `/v1${path}`, body);
          expect(reply.status, `${name}: ${path}: ${reply.text}`).toBe(200);
          if (path !== "/responses") continue;
          const expected = body.background && !body.stream ? "queued" : "completed";
          expect((reply.response ?? reply.body).status).toBe(expected);
        }
      }
    });
  },
);
