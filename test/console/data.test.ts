import { describe, expect, it } from "vitest";
import { openStore } from "../../src/store/open.ts";
import { describeOnBoth } from "../background/replicas.ts";
import { eventually } from "../store/replicas.ts";
import { commit, converse, message, numbered } from "../store/turns.ts";
import { startCallsign, startWithEngine } from "../support/callsign.ts";
import { callReply, finish, fragment, say, textReply } from "../support/chat-frames.ts";
import { BACK_TO_VERSION_5, turnBack, withDatabase } from "../support/database.ts";
import { call, callsOf, idsOf, output, user, WEATHER } from "../support/items.ts";
import { shopTool, startWithShop, uses } from "../support/mcp-server.ts";

const API = "/console/api";
const KEYS = [
  { key: "team-key", tenant: "team" },
  { key: "other-key", tenant: "other" },
  { key: "admin-key", tenant: "ops", admin: true },
];
const ASK = { input: "Weather?", tools: [WEATHER] };

/** Each segment as a list of short lines. */
function outline({ segments }) {
  return segments.map(({ items, is_deleted }) =>
    is_deleted
      ? "deleted"
      : items.map(({ item, answer }) => {
          if (answer === undefined) return item.content?.[0].text ?? item.type;
          return `${item.arguments} → ${answer ? (answer.item.output ?? answer.item.approve) : "unanswered"}`;
        }),
  );
}

describeOnBoth("the console's data", (freshDatabase) => {
  async function start(answers, settings) {
    const db = await freshDatabase();
    const { callsign, engine } = await startWithEngine(answers, { db, keys: KEYS, ...settings });
    return { db, callsign, engine, api: (path) => callsign.get(API + path) };
  }

  /** Fills the database as the tenant "team", faster than requests could. */
  async function fill(db, work) {
    const store = await openStore(db);
    return work(store.forTenant("team")).finally(() => store.close());
  }

  it("lists responses newest first, in pages, by status and model", async () => {
    const { db, api } = await start();
    const made = await fill(db, async (store) => {
      const turns = [];
      for (let at = 0; at < 60; at++) {
        const fields = {
          model: at % 2 ? "odd\0" : "even",
          status: at % 3 ? "completed" : "failed",
        };
        turns.unshift({ ...fields, id: await commit(store, { ...fields, input: [`q${at}`] }) });
      }
      return turns;
    });

    async function all(filter) {
      const ids = [];
      for (let before; before !== null; ) {
        const page = await api(
          `/responses?${new URLSearchParams({ ...filter, ...(before && { before }) })}`,
        );
        ids.push(...idsOf(page.rows));
        before = page.next;
      }
      return ids;
    }
    const matching = (filter) =>
      idsOf(
        made.filter((turn) =>
          Object.entries(filter).every(([name, value]) => turn[name] === value),
        ),
      );

    for (const filter of [
      {},
      { status: "completed" },
      { model: "odd\0" },
      { model: "even", status: "failed" },
      { model: "none" },
    ]) {
      expect(await all(filter)).toEqual(matching(filter));
    }
    expect((await api("/responses")).rows[0].preview).toBe("text of q59");
    expect(await api("/models")).toEqual(["even", "odd\ufffd"]);
  });

  it("lists conversations, and filters them by their turns", async () => {
    const { db, api } = await start();
    const [quiet, failing] = await fill(db, async (store) => {
      const ids = [await converse(store, ["seed"]), await converse(store)];
      await commit(store, { conversation: ids[1], model: "a", status: "failed" });
      await commit(store, { conversation: ids[1], model: "b", input: ["q"] });
      return ids;
    });

    expect((await api("/conversations")).rows).toMatchObject([
      { id: failing, preview: "text of q", latest: { model: "b", status: "completed" } },
      { id: quiet, preview: "text of seed" },
    ]);
    expect(idsOf((await api("/conversations?status=failed")).rows)).toEqual([failing]);
    expect((await api("/conversations?status=failed&model=b")).rows).toEqual([]);
  });

  it("puts each output beside its call by call_id, and shows forks", async () => {
    const { callsign, api } = await start([callReply("Paris", "Tokyo"), textReply()]);
    const first = await callsign.create(ASK);
    const [paris, tokyo] = callsOf(first);
    const open = ["Weather?", '{"city":"Paris"} → unanswered', '{"city":"Tokyo"} → unanswered'];
    expect(outline(await api(`/responses/${first.id}`))).toEqual([open]);

    const answer = (text) =>
      callsign.create({
        previous_response_id: first.id,
        input: [output(tokyo.call_id, `${text} T`), output(paris.call_id, `${text} P`)],
      });
    const [one, other] = [await answer("one"), await answer("other")];

    const thread = await api(`/responses/${other.id}`);
    expect(outline(thread)).toEqual([
      ["Weather?", '{"city":"Paris"} → other P', '{"city":"Tokyo"} → other T'],
      ["Sunny."],
    ]);
    expect(thread.segments[0].turn.continuations).toEqual([one.id, other.id]);
    expect((await api(`/responses/${first.id}`)).segments[0].items[1].answer).toMatchObject({
      response: one.id,
      item: { output: "one P" },
    });
  });

  it("takes no answer from a failed turn, and knows one that was deleted", async () => {
    const { callsign, engine, api } = await start([callReply("Paris"), [say("Sun")]]);
    const first = await callsign.create(ASK);
    const answer = { previous_response_id: first.id, input: [output(callsOf(first)[0].call_id)] };
    const callIn = async ({ id }) => (await api(`/responses/${id}`)).segments[0].items[1];
    await callsign.stream(answer);
    expect((await callIn(first)).answer).toBeNull();

    engine.answer(textReply());
    const second = await callsign.create(answer);
    expect((await callIn(first)).answer.response).toBe(second.id);

    const third = await callsign.create({ previous_response_id: second.id, input: "Thanks" });
    await callsign.delete(`/v1/responses/${second.id}`);
    expect((await callIn(third)).is_answer_deleted).toBe(true);
  });

  it("finds the answer of a client that replays its history", async () => {
    const { callsign, api } = await start([callReply("Paris"), textReply()]);
    const first = await callsign.create(ASK);
    const [{ call_id }] = callsOf(first);
    await callsign.create({ input: [user("Weather?"), ...first.output, output(call_id)] });

    expect(outline(await api(`/responses/${first.id}`))).toEqual([
      ["Weather?", '{"city":"Paris"} → sunny'],
    ]);
  });

  it("keeps a turn's timings, tokens and repairs", async () => {
    const unnumbered = [
      fragment({ id: "a", name: "get_weather", args: "{}" }),
      ...finish("tool_calls"),
    ];
    const { callsign, api } = await start([unnumbered]);

    for (const background of [false, true]) {
      const { response } = await callsign.stream({ ...ASK, background });
      const [{ turn }] = (await api(`/responses/${response.id}`)).segments;
      expect(turn).toMatchObject({
        usage: response.usage,
        tools: ["get_weather"],
        has_trace: false,
      });
      expect(turn.report).toMatchObject({ upstream: "mock", repairs: ["call_index_missing"] });
      expect(turn.report.total_ms).toBeGreaterThanOrEqual(turn.report.first_output_ms);
    }
  });

  it("shows a conversation's failed turns in their place, where they answer nothing", async () => {
    const { callsign, engine, api } = await start([callReply("Paris"), [say("Sun")]]);
    const { id: conversation } = await callsign.post("/v1/conversations", {
      items: [user("Seed")],
    });
    const first = await callsign.create({ ...ASK, conversation });
    const [{ call_id }] = callsOf(first);
    const lost = await callsign.stream({ conversation, input: [output(call_id, "lost")] });

    const beginning = (answer) => [
      ["Seed"],
      ["Weather?", `{"city":"Paris"} → ${answer}`],
      ["function_call_output", "Sun"],
    ];
    expect(outline(await api(`/conversations/${conversation}`))).toEqual(beginning("unanswered"));

    expect(outline(await api(`/responses/${first.id}`))).toEqual(
      beginning("unanswered").slice(0, 2),
    );
    expect(outline(await api(`/responses/${lost.response.id}`))).toEqual(beginning("unanswered"));

    engine.answer(textReply());
    await callsign.create({ conversation, input: [output(call_id)] });
    expect(outline(await api(`/conversations/${conversation}`))).toEqual([
      ...beginning("sunny"),
      ["Sunny."],
    ]);
  });

  it("shows long threads, conversations and texts a page at a time", async () => {
    const { db, api } = await start();
    const { chain, conversation, huge } = await fill(db, async (store) => {
      const chain = [];
      for (const id of numbered("q", 25))
        chain.push(await commit(store, { previous_response_id: chain.at(-1), input: [id] }));
      const huge = await commit(store, {
        input: [...numbered("m", 1200), message("big", "x".repeat(1e6))],
      });
      return { chain, huge, conversation: await converse(store, numbered("i", 250)) };
    });

    const thread = await api(`/responses/${chain.at(-1)}`);
    expect([thread.segments.map(({ turn }) => turn.id), thread.earlier]).toEqual([
      chain.slice(5),
      chain[4],
    ]);

    const last = await api(`/conversations/${conversation}`);
    const first = await api(`/conversations/${conversation}?before=${last.earlier}`);
    const shown = [first, last].flatMap(({ segments }) =>
      segments[0].items.map(({ item }) => item.id),
    );
    expect([shown, first.earlier]).toEqual([numbered("i", 250), null]);

    const around = await api(`/conversations/${conversation}?mark=i3`);
    expect([around.segments[0].items[3].item.id, around.has_later]).toEqual(["i3", true]);

    const [{ items, omitted }] = (await api(`/responses/${huge}`)).segments;
    expect([items.length, omitted]).toEqual([1000, 201]);
    expect(items.at(-1).item.content[0].text).toMatch(/^x{50000}… \[950000 more/);
  });

  it("shows nothing of a deleted response", async () => {
    const { callsign, api } = await start([callReply("Paris"), textReply()]);
    const first = await callsign.create(ASK);
    const [{ call_id, id }] = callsOf(first);
    const second = await callsign.create({
      previous_response_id: first.id,
      input: [output(call_id)],
    });
    await callsign.delete(`/v1/responses/${first.id}`);

    expect(outline(await api(`/responses/${second.id}`))).toEqual([
      "deleted",
      ["function_call_output", "Sunny."],
    ]);
    expect(idsOf((await api("/responses")).rows)).toEqual([second.id]);
    expect([await api(`/find?id=${first.id}`), await api(`/find?id=${id}`)]).toEqual([[], []]);
  });

  it("finds any id for its tenant, and none for another", async () => {
    const { callsign, api } = await start([callReply("Paris")], { traces: { capture: "all" } });
    const seed = { ...user("Seed"), id: "msg_seed" };
    const conversation = await callsign.post("/v1/conversations", { items: [seed] });
    const response = await callsign.create({ ...ASK, conversation: conversation.id });
    const [{ id, call_id }] = callsOf(response);
    await eventually(async () => expect((await api("/traces")).rows).toHaveLength(1));
    const [{ request_id }] = (await api("/traces")).rows;

    const places = [
      ...[response.id, id, call_id].map((each) => [each, "response", response.id]),
      ...[conversation.id, seed.id].map((each) => [each, "conversation", conversation.id]),
      [request_id, "trace", response.id],
    ];
    const other = callsign.withKey("other-key");
    for (const [sought, kind, owner] of places) {
      expect(await api(`/find?id=${sought}`)).toEqual([{ kind, id: owner }]);
      expect(await other.get(`${API}/find?id=${sought}`)).toEqual([]);
    }

    const owned = { responses: response.id, conversations: conversation.id, traces: response.id };
    for (const stranger of [other, callsign.withKey("admin-key")]) {
      expect(await stranger.get(`${API}/models`)).toEqual([]);
      for (const [list, ownId] of Object.entries(owned)) {
        expect((await stranger.get(`${API}/${list}`)).rows).toEqual([]);
        expect((await stranger.request("GET", `${API}/${list}/${ownId}`)).status).toBe(404);
        expect((await stranger.request("GET", `${API}/${list}?before=${ownId}`)).status).toBe(404);
      }
    }
  });

  it("takes no answer from another tenant that uses the same call_id", async () => {
    const { callsign, api } = await start([callReply("Paris"), textReply()]);
    const first = await callsign.create(ASK);
    const [{ call_id }] = callsOf(first);
    await callsign
      .withKey("other-key")
      .create({ input: [user("Hi"), call(call_id), output(call_id)] });

    expect((await api(`/responses/${first.id}`)).segments[0].items[1].answer).toBeNull();
  });

  it("finds what storage version 5 held", async () => {
    const { db, callsign } = await start([callReply("Paris")]);
    const response = await callsign.create({ ...ASK, input: "\0\ud800" });
    await callsign.stop();
    if (db.startsWith("postgres")) {
      await turnBack(db, BACK_TO_VERSION_5);
    } else {
      withDatabase(db, (file) => file.exec(BACK_TO_VERSION_5));
    }

    const migrated = await startCallsign({ db, keys: KEYS });
    const [{ call_id }] = callsOf(response);
    expect(await migrated.get(`/v1/responses/${response.id}`)).toEqual(response);
    expect(idsOf(await migrated.get(`${API}/find?id=${call_id}`))).toEqual([response.id]);
    expect(idsOf((await migrated.get(`${API}/responses?model=test-model`)).rows)).toEqual([
      response.id,
    ]);
  });
});

describe("the console's routes", () => {
  it.each([
    "session",
    "models",
    "find?id=x",
    "responses",
    "responses/x",
    "conversations",
    "conversations/x",
    "traces",
    "traces/x",
    "workers",
  ])("refuse %s without a key", async (path) => {
    const callsign = await startCallsign({ keys: KEYS });
    expect((await callsign.withKey().request("GET", `${API}/${path}`)).status).toBe(401);
  });

  it("show the workers and what they did to an admin alone", async () => {
    const { callsign, engine } = await startWithEngine([textReply()], { keys: KEYS });
    await callsign.create({ input: "Hi" });
    expect((await callsign.request("GET", `${API}/workers`)).error.code).toBe("admin_key_required");

    const { workers } = await callsign.withKey("admin-key").get(`${API}/workers`);
    expect(workers).toMatchObject([
      { upstream: "mock", url: `${engine.url}/v1`, state: "up", load: 0 },
    ]);
    const sum = (name) => workers[0].samples.reduce((total, sample) => total + sample[name], 0);
    expect([sum("requests"), sum("repairs"), sum("first_output_ms") > 0]).toEqual([1, 0, true]);
  });

  it("put an approval beside its request", async () => {
    const { callsign, shop } = await startWithShop([uses("price", { item: "tea" }), textReply()]);
    const tools = [shopTool(shop, { require_approval: "always" })];
    const first = await callsign.create({ input: "Price?", tools });
    const asked = async () => outline(await callsign.get(`${API}/responses/${first.id}`))[0].at(-1);
    expect(await asked()).toBe('{"item":"tea"} → unanswered');

    const answer = {
      type: "mcp_approval_response",
      approval_request_id: first.output.at(-1).id,
      approve: false,
    };
    await callsign.create({ previous_response_id: first.id, input: [answer], tools });
    expect(await asked()).toBe('{"item":"tea"} → false');
  });

  it.each(["..%2Fcli%2Fmain.js", "%2Fetc%2Fhostname", "constructor"])(
    "serve no file %s",
    async (name) => {
      const callsign = await startCallsign();
      expect((await callsign.request("GET", `/console/${name}`)).status).toBe(404);
    },
  );

  it("name a bad filter", async () => {
    const callsign = await startCallsign();
    expect((await callsign.request("GET", `${API}/responses?status=lost`)).error.param).toBe(
      "status",
    );
  });
});
