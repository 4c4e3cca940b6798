import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { UncheckableError } from "../../src/check/report/outcome.ts";
import { checkTrace } from "../../src/check/traces/check-trace.ts";
import { message, stream, textPart, toSse } from "./build-stream.ts";
import { drop, rename, set } from "./mutate.ts";
import { checkText, runCheck, toLines } from "./run-check.ts";
import { call, SOUND_STREAMS, text } from "./sound-streams.ts";

const faulty = set("completed", "response.output.0.call_id", "call_é")(call);
const sse = toSse(faulty);
const lines = toLines(faulty);
const pretty = (value) => JSON.stringify(value, undefined, 2);
const utf16 = (saved) => Buffer.from(saved, "utf16le");
const HEAD = "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n";
const DONE = "data: [DONE]\n\n";
const whole = call.at(-1).response;

const FORMS = [
  ["SSE", sse, 23],
  ["SSE with CRLF", sse.replaceAll("\n", "\r\n"), 23],
  ["SSE with CR", sse.replaceAll("\n", "\r"), 23],
  ["SSE with doubled CRs", sse.replaceAll("\n", "\r\r\n"), 23],
  ["SSE with a byte order mark", `\ufeff${sse}`, 23],
  ["UTF-16", utf16(`\ufeff${sse.replaceAll("\n", "\r\n")}`), 23],
  ["big-endian UTF-16", utf16(`\ufeff${sse}`).swap16(), 23],
  ["SSE without its last line ends", sse.replace(DONE, "").trimEnd(), 23],
  ["SSE that was indented and padded", sse.replace(/^.*$/gm, "    $& "), 23],
  ["the data lines that grep kept", sse.match(/^data.*\n/gm).join(""), 8],
  ["curl -i", HEAD + sse, 26],
  ["curl -i after 100 Continue", `HTTP/1.1 100 Continue\r\n\r\n${HEAD}${sse}`, 28],
  [
    "curl -i over HTTP/2, below its command",
    `$ curl -i …\nHTTP/2 200 \r\nx-id: 1\r\n\r\n${sse}`,
    27,
  ],
  ["JSON Lines", lines, 8],
  ["JSON Lines without a last line end", lines.trimEnd(), 8],
  ["JSON Lines with a log's prefixes", lines.replace(/^\{/gm, "[12:00] {"), 8],
  ["a JSON array", JSON.stringify(faulty), 1],
  ["a pretty JSON array", pretty(faulty), pretty(faulty.slice(0, -1)).split("\n").length],
  [
    "jq's output",
    faulty.map(pretty).join("\n"),
    pretty(faulty.slice(0, -1)).split("\n").length - 1,
  ],
];

describe("a saved trace", () => {
  it("is refused, with the cause, when it is UTF-16 without a mark", async () => {
    const { code, error } = await checkText(utf16(sse));
    expect(code).toBe(2);
    expect(error).toContain("UTF-16 with a byte order mark");
  });

  it.each(FORMS)("is read as %s, with the fault's line", async (_, saved, line) => {
    const { code, findings } = await checkText(saved);

    expect(code).toBe(1);
    expect(findings.filter(({ severity }) => severity === "fault")).toEqual([
      {
        rule: "item-identity-stable",
        severity: "fault",
        event: 7,
        line,
        file: null,
        message: 'output[0].call_id was "call_0", but is "call_é" in response.completed',
        breaks: expect.stringContaining("Codex"),
        remedy: expect.stringContaining("Mint ids once"),
      },
    ]);
  });

  const other = rename("resp_1", "resp_2")(text);
  const refusal = 'HTTP/1.1 429 Too Many\r\n\r\n{"error":{"message":"Slow down"}}';

  it.each([
    ["SSE", toSse(text) + sse + toSse(text), ["passed", "failed", "passed"]],
    ["JSON Lines", toLines([...text, ...faulty]), ["passed", "failed"]],
    [
      "a cut stream and its retry",
      toLines([...drop("completed")(text), ...other]),
      ["failed", "passed"],
    ],
    ["a stream and its resumption", toLines([...text, ...text.slice(4)]), ["passed", "passed"]],
    [
      "curl -i",
      HEAD + sse + refusal + HEAD + JSON.stringify(whole),
      ["failed", "not_shown", "passed"],
    ],
    ["unstreamed replies", toLines([whole, { ...whole, model: null }]), ["passed", "failed"]],
  ])("may hold several responses, as %s", async (_, saved, results) => {
    expect(Object.values((await checkText(saved)).results)).toEqual(results);
  });

  it.each(SOUND_STREAMS)("of %s has no finding, wherever it was resumed", (_, events) => {
    for (const start of events.keys()) {
      if (start === events.length - 1 || events[start].type !== "keepalive") {
        expect(checkTrace(toSse(events.slice(start)))).toMatchObject([{ findings: [] }]);
      }
    }
  });

  it.each([
    ["a resumed stream whose call changes", toLines(faulty.slice(4)), ["item-identity-stable"]],
    ["a stream without response.created", toLines(drop("created")(text)), ["created-first"]],
    ["a file that ends in an event", lines.slice(0, -40), ["event-readable", "terminal-present"]],
    [
      "a record cut short",
      lines.replace(/"response.in_progress".*/, '"respo'),
      ["event-readable", "item-identity-stable"],
    ],
    [
      "a file that ends in a character",
      Buffer.from(lines.slice(0, lines.indexOf("é") + 1)).subarray(0, -1),
      ["event-readable", "terminal-present"],
    ],
    [
      "an unstreamed call twice",
      JSON.stringify({ ...whole, output: [whole.output[0], whole.output[0]] }),
      ["call-id-unique"],
    ],
  ])("shows the faults of %s", async (_, saved, rules) => {
    expect((await checkText(saved)).broken).toEqual(rules);
  });

  it.each([
    ["its last blank line", toSse(text).replace(DONE, "").trimEnd(), 0, /No blank line follows/],
    [
      "an event that no client needs",
      toLines(text.toSpliced(1, 1)),
      0,
      /missing from this recording: 1,/,
    ],
    ["a delta", toLines(text.toSpliced(4, 1)), 1, /missing from this recording: 1,/],
  ])("that lacks %s is said to", async (_, saved, code, note) => {
    expect(await checkText(saved)).toMatchObject({ code, notes: expect.stringMatching(note) });
  });

  it.each([
    ["nothing", "", /it is empty/],
    ["blanks", "\ufeff \r\n", /it is empty/],
    [
      "an error's body",
      '{"error":{"message":"No such model"}}',
      /error's body \("No such model"\)/,
    ],
    ["an HTTP error", refusal, /HTTP 429 reply \("Slow down"\)/],
    ["a proxy's page", "HTTP/2 502\r\n\r\n<h1>Bad Gateway</h1>", /HTTP 502/],
    ["a request", '{"model":"m","input":"Hi"}', /it is a request/],
    ["a Messages request", '{"model":"m","max_tokens":9,"messages":[]}', /it is a request/],
    [
      "a Messages error's body",
      '{"type":"error","error":{"type":"not_found_error","message":"No such model"}}',
      /error's body \("No such model"\)/,
    ],
    ["prose", "It broke.", /no event of the Responses API/],
    ["Latin-1", Buffer.from(sse, "latin1"), /Save it as UTF-8/],
    ["too many bytes", Array(65).fill(Buffer.alloc(2 ** 20, " ")), /larger than 64 MiB/],
    ["too many frames", "{}".repeat(500_001), /more than 500000 frames/],
  ])("of %s cannot be checked, and is told why", async (_, input, cause) => {
    expect(await runCheck("-", {}, { input })).toEqual({
      code: 2,
      stdout: "",
      stderr: expect.stringMatching(cause),
    });
  });

  it("never makes the readers throw anything but a refusal", () => {
    const header = '{"format":"callsign-trace","version":1}\n';
    const deep = `${'{"a":'.repeat(20_000)}1${"}".repeat(20_000)}`;
    const noise = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.json(),
      fc.constantFrom(
        "\n",
        "\r",
        "{",
        '"',
        "[DONE]",
        "data:",
        HEAD,
        header,
        `\n${deep}\n`,
        `\n{"error":${deep}}\n`,
      ),
    );
    const samples = [
      ...FORMS.map(([, saved]) => String(saved)),
      header + toLines(call.map((event) => ({ kind: "event", event }))),
    ];

    fc.assert(
      fc.property(
        fc.constantFrom(...samples),
        fc.nat(3000),
        fc.nat(3000),
        noise,
        (saved, from, to, inserted) => {
          try {
            checkTrace(saved.slice(0, from) + inserted + saved.slice(to));
          } catch (error) {
            expect(error).toBeInstanceOf(UncheckableError);
          }
        },
      ),
      { seed: 20_240_229, numRuns: 1000 },
    );
  });
});

describe("the report for people", () => {
  it("folds a fault that every delta repeats, and puts faults before deviations", async () => {
    const events = stream("completed", [message(0, [textPart(Array(500).fill("a"))])]).map(
      (event, at) => (event.delta ? { ...event, item_id: `msg_x${at}` } : event),
    );
    const { stdout } = await runCheck(
      "-",
      {},
      { input: toSse(events).replace(/^event.*\n/gm, "") },
    );

    expect(stdout).toMatch(
      /FAULT item-reference.*event 4, line 9.*499 more.*Remedy.*deviation sse-event-line/s,
    );
    expect(stdout.split("\n").length).toBeLessThan(20);
  });

  it.each([{}, { json: true }])("with %j lets no text steer the terminal", async (options) => {
    const forged = "x\u001b[2J\u009b2J\r\nNo faults.\u202e\u2028";
    const events = rename(
      "resp_1",
      JSON.stringify(forged).slice(1, -1),
    )([...text, { type: forged }]);
    const { stdout } = await runCheck("-", options, { input: toLines(events) });

    expect(stdout).toContain("\\u001b[2J\\u009b2J");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e\u2028]/u);
    expect(stdout).not.toMatch(/^No faults/m);
  });
});
