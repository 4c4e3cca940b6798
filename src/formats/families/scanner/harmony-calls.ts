import { MARKERS } from "../../harmony/markers.ts";
import type { NamedSyntax } from "../family.ts";
import type { CallSyntax } from "../readers/call-reader.ts";
import { namedJson } from "../readers/named-json.ts";

export const HARMONY: NamedSyntax = {
  name: "harmony",
  engineParsers: { vllm: "openai", sglang: "gpt-oss" },
};

const TURN = `${MARKERS.start.text}assistant`;
const CHANNEL = MARKERS.channel.text;

const HEADER = {
  headerTags: [MARKERS.constrain.text, MARKERS.message.text],
  header:
    /^(?:commentary |analysis )?(?:to=)?functions\.([\w.-]+)(?:<\|channel\|>\w+)?(?:<\|constrain\|>json| json| code)?(?:<\|message\|>)?$/,
  headerWords: 3,
};

/**
 * The calls of gpt-oss as they leak into text, where the recipient follows or precedes the channel.
 * Harmony is a format of its own at token level, and no family, because it has no chat template.
 */
export const HARMONY_CALLS: CallSyntax[] = [
  namedJson({
    ...HEADER,
    block: { opener: TURN, closer: MARKERS.call.text },
    call: CHANNEL,
    bare: { prefixes: ["commentary to=", "to=functions."] },
  }),
  namedJson({ ...HEADER, block: { closer: MARKERS.call.text }, call: TURN }),
];
