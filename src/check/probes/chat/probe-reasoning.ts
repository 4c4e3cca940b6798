import type { Profile, Quirks } from "../../../backends/profile.ts";
import { BALLAST, BALLAST_TOKENS, TOOLS } from "../prompts.ts";
import { notShown, shown, type Verdict } from "../session.ts";
import type { Attempt, ChatClient } from "./chat-client.ts";
import { toolLoop } from "./probe-history.ts";

type Form = Exclude<Profile["reasoning_field"], "same">;

const FORMS: readonly Form[] = ["reasoning_content", "reasoning", "parts", "think_tags"];
const TAG = /<(\/?)(think|thinking|thought|reasoning|seed:think)>/;

const THOUGHT = {
  type: "reasoning",
  summary: [],
  content: [{ type: "reasoning_text", text: BALLAST }],
};

/** Finds how the engine sends reasoning, and how it takes it back. */
export class ReasoningProbes {
  readonly #client: ChatClient;
  #arrival: Form | undefined;

  constructor(client: ChatClient) {
    this.#client = client;
  }

  probeForm(greeting: Attempt): Verdict {
    const { text = "", reasoning } = greeting.reread({ think_tags: "off" }) ?? {};

    this.#arrival = FORMS.find((form) => form === reasoning?.native.field);
    if (this.#arrival) return shown(`it arrives in ${this.#arrival}`);

    const [tag, slash, think_tag_name] = TAG.exec(text) ?? [];
    // An opening tag further in is the model's own text.
    if (!tag || !think_tag_name || (!slash && !text.trimStart().startsWith(tag))) {
      return notShown("the model showed none");
    }

    const observation = slash
      ? `The content has ${tag}, and no tag that opens it.`
      : `The content begins with ${tag}.`;
    this.#arrival = "think_tags";
    this.#client.settings.need(
      { think_tags: slash ? "inside" : "leading", think_tag_name },
      observation,
    );
    return shown(`it arrives in the content, with ${tag}`);
  }

  /** An engine ignores a field that it does not know, so only its token count tells. */
  async probeReplay(takesResults: boolean): Promise<Verdict> {
    const { settings } = this.#client;
    const { reasoning_field, reasoning_replay } = settings.profile;
    if (!this.#arrival || !takesResults) return notShown("it needs reasoning and tools");
    if (reasoning_replay === "none") return notShown("the profile sends none back");

    const usual = reasoning_field === "same" ? this.#arrival : reasoning_field;
    const bare = await this.#client.attempt({ input: toolLoop(), tools: TOOLS });
    const enough = (bare.completion?.usage?.input_tokens ?? Infinity) + BALLAST_TOKENS;
    const taken: Form[] = [];
    let trouble: string | undefined;

    // Tags in the content always count, though the model may not know them, so they are no trial.
    for (const form of new Set<Form>([usual, "reasoning_content", "reasoning"])) {
      const { completion, ...attempt } = await this.#replay({ reasoning_field: form });
      trouble ??= attempt.trouble;
      if (!completion) continue;

      taken.push(form);
      if ((completion.usage?.input_tokens ?? 0) < enough) continue;

      const observation = `By the token count, reasoning reaches the model in ${form}, and not in ${usual}.`;
      if (form !== usual) settings.need({ reasoning_field: form }, observation);
      return shown(`it reaches the model in ${form}`);
    }

    if (taken.includes(usual))
      return notShown("it is taken, but no token count shows it in the prompt");

    settings.need({ reasoning_replay: "none" }, `Reasoning that was sent back got: ${trouble}`);
    return shown("needs reasoning_replay: none");
  }

  #replay(trial: Quirks): Promise<Attempt> {
    return this.#client.attempt({ input: toolLoop(THOUGHT), tools: TOOLS }, trial);
  }
}
