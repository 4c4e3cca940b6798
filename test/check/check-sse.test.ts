import { describe, expect, it } from "vitest";
import { checkSse } from "../../src/check/check-sse.ts";
import { messageSse, textBlock } from "./build-messages.ts";
import { toSse } from "./build-stream.ts";
import { drop } from "./mutate.ts";
import { call } from "./sound-streams.ts";

const body = toSse(call);

describe("checkSse", () => {
  it.each([
    ["LF line ends", body],
    ["CRLF line ends", body.replaceAll("\n", "\r\n")],
    ["CR line ends", body.replaceAll("\n", "\r")],
    ["comments and id lines", `: hello\n\nid: 1\n${body}: goodbye\n`],
  ])("returns the events of a body with %s, and no finding", (_, text) => {
    expect(checkSse(text)).toEqual({ events: call, findings: [] });
  });

  it("holds the events to the stream rules too", () => {
    const { findings } = checkSse(toSse(drop("completed")(call)));

    expect(findings).toMatchObject([{ rule: "terminal-present", severity: "fault" }]);
  });

  it("holds a stream to the format that it is given, whatever its events are", () => {
    const { findings } = checkSse(messageSse("end_turn", [textBlock("Hi")]), "responses");

    expect(findings.map(({ rule }) => rule)).toContain("created-first");
  });
});
