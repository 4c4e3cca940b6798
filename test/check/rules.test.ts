import { describe, expect, it } from "vitest";
import { checkSse } from "../../src/check/check-sse.ts";
import { checkStream, type Finding } from "../../src/check/check-stream.ts";
import { STREAM_RULES } from "../../src/check/rules/catalogue.ts";
import { SSE_VIOLATIONS, STREAM_VIOLATIONS } from "./violations.ts";

function rulesOf(findings: Finding[]): string[] {
  return [...new Set(findings.map(({ rule }) => rule))];
}

describe.each(Object.entries(STREAM_VIOLATIONS))("the rule %s", (rule, violations) => {
  it.each(violations)("is the only one to report %s", (_, events) => {
    expect(rulesOf(checkStream(events))).toEqual([rule]);
  });
});

describe.each(Object.entries(SSE_VIOLATIONS))("the rule %s", (rule, violations) => {
  it.each(violations)("is the only one to report %s", (_, body) => {
    expect(rulesOf(checkSse(body).findings)).toEqual([rule]);
  });
});

describe("the catalogue", () => {
  it("has no rule without a violation that proves it", () => {
    const proven = Object.keys({ ...STREAM_VIOLATIONS, ...SSE_VIOLATIONS });

    expect(proven.sort()).toEqual(Object.keys(STREAM_RULES).sort());
  });
});
