import { describe, expect, it } from "vitest";
import { textOf } from "../support/items.ts";
import { final } from "../support/tokens/harmony.ts";
import { folderOf, startSmallModel } from "../support/tokens/small-model.ts";
import { startWithTokens } from "../support/tokens/token-engine.ts";

const AS_GPT_OSS = { model: "gpt-oss-20b", input: "Hi" };

describe("the format of a model", () => {
  it.each([
    { name: "Qwen/Qwen3-8B" },
    { name: "small" },
    { name: "gpt-oss" },
    { isDiscreet: true },
  ])("follows the tokenizer that is set, whatever the model %j is called", async (model) => {
    const { callsign, engine } = await startSmallModel(["Yes."], { model });
    expect(textOf(await callsign.create(AS_GPT_OSS))).toBe("Yes.");
    expect(engine.promptText).toContain("<|im_start|>user:Hi");
  });

  it("is Harmony when that tokenizer is gpt-oss's", async () => {
    const added_tokens = [
      { id: 200_005, content: "<|channel|>" },
      { id: 200_012, content: "<|call|>" },
    ];
    const { callsign } = await startWithTokens([final("Yes.")], {
      model: { name: "fine-tune" },
      upstream: { tokenizer: folderOf({ "tokenizer.json": JSON.stringify({ added_tokens }) }) },
    });
    expect(textOf(await callsign.create({ input: "Hi" }))).toBe("Yes.");
  });

  it("follows the client's name for it where nothing else tells", async () => {
    const { callsign } = await startWithTokens([final("Yes.")], { model: { name: "fine-tune" } });
    expect(textOf(await callsign.create(AS_GPT_OSS))).toBe("Yes.");
  });

  it("does not follow that name when the engine gives that of another family", async () => {
    const { callsign } = await startWithTokens([final("Yes.")], { model: { name: "Qwen3-8B" } });
    expect((await callsign.attempt(AS_GPT_OSS)).error.message).toContain("Set its 'tokenizer'");
  });

  it("is pointed to when llama.cpp does not know the prompt's tokens", async () => {
    const { callsign } = await startWithTokens([{ refusal: "Prompt contains invalid tokens" }], {
      protocol: "llamacpp-completion",
    });
    const { status, error } = await callsign.attempt(AS_GPT_OSS);

    expect(status).toBe(400);
    expect(error.message).toContain("invalid tokens; check 'format' and 'tokenizer'");
  });
});
