import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as anthropic from "../../../test/support/anthropic-frames.ts";
import { textReply } from "../../../test/support/chat-frames.ts";
import * as gemini from "../../../test/support/gemini-frames.ts";
import * as responses from "../../../test/support/responses-frames.ts";
import { smallModelFiles } from "../../../test/support/tokens/small-model.ts";
import { templateFor } from "../../../test/support/tokens/small-model-templates.ts";

const MESSAGE = responses.message("Hi");

function writeModel(parent) {
  const folder = mkdtempSync(join(parent, "model-"));
  for (const [name, content] of Object.entries(smallModelFiles(templateFor("hermes"))))
    writeFileSync(join(folder, name), content);
  return folder;
}

/** The upstreams that are not plain Chat Completions, with their settings and their one reply. */
export const OTHER_BACKENDS = {
  "llama-cpp": { settingsIn: () => ({ profile: "llama.cpp" }), frames: textReply() },
  responses: {
    settingsIn: () => ({ protocol: "responses" }),
    frames: [...responses.streamOf(MESSAGE), responses.terminal([MESSAGE])],
  },
  anthropic: {
    settingsIn: () => ({ protocol: "anthropic" }),
    frames: anthropic.eventsOf(anthropic.messageOf([anthropic.text("Hi")])),
  },
  gemini: {
    settingsIn: () => ({ protocol: "gemini" }),
    frames: [gemini.say("Hi"), gemini.finish("STOP")],
  },
  tokens: {
    settingsIn: (folder) => ({ protocol: "llamacpp-completion", tokenizer: writeModel(folder) }),
    frames: [
      { content: "H", tokens: [72], tokens_predicted: 1, stop: false },
      { content: "", tokens: [], tokens_predicted: 2, stop: true, stop_type: "eos" },
    ],
  },
};
