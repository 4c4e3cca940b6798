import type { Profile, Quirks } from "../../../backends/profile.ts";
import { PADDING, PADDING_TOKENS, TOOLS } from "../prompts.ts";
import { conclusive, inconclusive, type Verdict } from "../session.ts";
import type { ChatAttempt, ChatClient } from "./chat-client.ts";
import { toolLoop } from "./probe-history.ts";

type ReasoningForm = Exclude<Profile["reasoning_field"], "same">;

const FORMS: readonly ReasoningForm[] = ["reasoning_content", "reasoning", "parts", "think_tags"];
const TAG = /<(\/?)(think|thinking|thought|reasoning|seed:think)>/;

const REASONING_ITEM = {
  type: "reasoning",
  summary: [],
  content: [{ type: "reasoning_text", text: PADDING }],
};

/** Finds the field in which the engine sends reasoning, and the one in which it accepts it back. */
export class ReasoningProbes {
  readonly #client: ChatClient;
  #arrival: ReasoningForm | undefined;

  constructor(client: ChatClient) {
    this.#client = client;
  }

  probeForm(greeting: ChatAttempt): Verdict {
    const { text = "", reasoning } = greeting.reread({ think_tags: "off" }) ?? {};

    this.#arrival = FORMS.find((form) => form === reasoning?.native.field);
    if (this.#arrival) return conclusive(`it arrives in ${this.#arrival}`);

    const [tag, slash, think_tag_name] = TAG.exec(text) ?? [];
    // An opening tag that does not start the content is ordinary text from the model.
    if (!tag || !think_tag_name || (!slash && !text.trimStart().startsWith(tag))) {
      return inconclusive("the model showed none");
    }

    const observation = slash
      ? `The content has ${tag}, and no tag that opens it.`
      : `The content begins with ${tag}.`;
    this.#arrival = "think_tags";
    this.#client.settings.addQuirks(
      { think_tags: slash ? "inside" : "leading", think_tag_name },
      observation,
    );
    return conclusive(`it arrives in the content, with ${tag}`);
  }

  /**
   * Finds the field in which replayed reasoning reaches the model. An engine ignores a field that
   * it does not know, so only the prompt's token count can show that.
   */
  async probeReplay(acceptsResults: boolean): Promise<Verdict> {
    const { settings } = this.#client;
    const { reasoning_field, reasoning_replay } = settings.profile;
    if (!this.#arrival || !acceptsResults) return inconclusive("it needs reasoning and tools");
    if (reasoning_replay === "none") return inconclusive("the profile sends none back");

    const usual = reasoning_field === "same" ? this.#arrival : reasoning_field;
    const bare = await this.#client.attempt({ input: toolLoop(), tools: TOOLS });
    const enough = (bare.completion?.usage?.input_tokens ?? Infinity) + PADDING_TOKENS;
    const taken: ReasoningForm[] = [];
    let errorText: string | undefined;

    // `think_tags` is not tried as an alternative. Tags in the content always raise the token
    // count, even if the model does not understand them.
    for (const form of new Set<ReasoningForm>([usual, "reasoning_content", "reasoning"])) {
      const { completion, ...attempt } = await this.#replay({ reasoning_field: form });
      errorText ??= attempt.errorText;
      if (!completion) continue;

      taken.push(form);
      if ((completion.usage?.input_tokens ?? 0) < enough) continue;

      const observation = `By the token count, reasoning reaches the model in ${form}, and not in ${usual}.`;
      if (form !== usual) settings.addQuirks({ reasoning_field: form }, observation);
      return conclusive(`it reaches the model in ${form}`);
    }

    if (taken.includes(usual))
      return inconclusive("it is taken, but no token count shows it in the prompt");

    settings.addQuirks(
      { reasoning_replay: "none" },
      `Reasoning that was sent back got: ${errorText}`,
    );
    return conclusive("needs reasoning_replay: none");
  }

  #replay(trial: Quirks): Promise<ChatAttempt> {
    return this.#client.attempt({ input: toolLoop(REASONING_ITEM), tools: TOOLS }, trial);
  }
}
