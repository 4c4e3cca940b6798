import { describe, expect, it } from "vitest";
import { checkSse } from "../../src/check/check-sse.ts";
import { checkStream, type Finding } from "../../src/check/check-stream.ts";
import { STREAM_RULES } from "../../src/check/rules/catalogue.ts";
import { toSse } from "../support/engine.ts";
import { CHAT_VIOLATIONS, SOUND_CHATS } from "./chat-streams.ts";
import { MESSAGES_VIOLATIONS, SOUND_MESSAGES } from "./messages-streams.ts";
import { SSE_VIOLATIONS, STREAM_VIOLATIONS } from "./violations.ts";

const BODY_VIOLATIONS = { ...SSE_VIOLATIONS, ...MESSAGES_VIOLATIONS, ...CHAT_VIOLATIONS };

const bodyOf = (stream) => (typeof stream === "string" ? stream : toSse(stream));

function rulesOf(findings: Finding[]): string[] {
  return [...new Set(findings.map(({ rule }) => rule))];
}

describe.each(Object.entries(STREAM_VIOLATIONS))("the rule %s", (rule, violations) => {
  it.each(violations)("is the only one to report %s", (_, events) => {
    expect(rulesOf(checkStream(events))).toEqual([rule]);
  });
});

describe.each(Object.entries(BODY_VIOLATIONS))("the rule %s", (rule, violations) => {
  it.each(violations)("is the only one to report %s", (_, stream) => {
    expect(rulesOf(checkSse(bodyOf(stream)).findings)).toEqual([rule]);
  });
});

describe.each([
  ["Messages", SOUND_MESSAGES],
  ["Chat Completions", SOUND_CHATS],
])("a sound stream of %s", (_, streams) => {
  it.each(streams)("breaks no rule with %s", (_, stream) => {
    expect(checkSse(bodyOf(stream)).findings).toEqual([]);
  });
});

describe("the catalogue", () => {
  it("has no rule without a violation that proves it", () => {
    const proven = Object.keys({ ...STREAM_VIOLATIONS, ...BODY_VIOLATIONS });

    expect(proven.sort()).toEqual(Object.keys(STREAM_RULES).sort());
  });
});
