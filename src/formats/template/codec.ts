import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { anyOf } from "../../base/tag-finder.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { SerializedIds } from "../encoding/notation.ts";
import { type EncodeOptions, PromptEncoder } from "../encoding/prompt-encoder.ts";
import type { Piece, Vocabulary } from "../encoding/vocabulary.ts";
import { type ChatTemplate, parseTemplate } from "./jinja.ts";
import { MarkerEscaper } from "./marker-escaper.ts";
import { openAnswer, type Prefill } from "./prefill.ts";
import { type AddedToken, openTokenizer, type TextTokenizer } from "./tokenizer.ts";

export interface TemplateSource {
  tokenizer: Uint8Array;
  template: string;
  /** The template for a context without tools, if the model has a separate one. */
  plainTemplate: string | undefined;
  namedTokens: Record<string, string>;
  /** The model's own tags. Their tokens are markers even if the template never uses them. */
  tags: string[];
  /** The call tags of each family. They are markers only in a tokenizer that has them all. */
  tagSets: string[][];
}

type RenderedPrompt =
  | { refusal: string }
  | {
      ids: SerializedIds;
      /** The end of the prompt, where a template may open or close the reasoning. */
      ending: string;
    };

const ENDING_LENGTH = 100;

/**
 * Few texts have more characters per token than this. A context that could fit only with more is
 * probably too long, so its tokens are counted before the costly work of rendering it.
 */
const SUSPECT_CHARACTERS_PER_TOKEN = 8;

/** Allows for a text taking a few more tokens alone than it does inside the prompt. */
const EXCESS_MARGIN = 1.25;

/** Shorter texts get no placeholder, because a template may compare them with its own literals. */
const LONG_TEXT = 256;

const PLACEHOLDER = /@(\d+)_+@/g;

/** Renders a model's chat template and tokenizes the result. It runs on the encoder thread. */
export class TemplateCodec {
  readonly vocabulary: Vocabulary;
  readonly #template: ChatTemplate;
  readonly #plainTemplate: ChatTemplate;
  readonly #namedTokens: Record<string, string>;
  readonly #tokenizer: TextTokenizer;
  readonly #markers: Map<string, AddedToken>;
  readonly #markerPattern: RegExp;
  readonly #escaper: MarkerEscaper;
  readonly #encoder: PromptEncoder;

  constructor(source: TemplateSource) {
    const { tokenizer, template, plainTemplate, namedTokens } = source;
    this.#template = parseTemplate(template);
    this.#plainTemplate = plainTemplate ? parseTemplate(plainTemplate) : this.#template;
    this.#namedTokens = namedTokens;
    this.#tokenizer = openTokenizer(tokenizer, (added) => pickMarkers(added, source));
    this.vocabulary = this.#tokenizer.vocabulary;
    this.#markers = new Map(this.#tokenizer.markers.map((token) => [token.content, token]));
    this.#markerPattern = new RegExp(`(${anyOf([...this.#markers.keys()])})`);
    this.#escaper = new MarkerEscaper([...this.#markers.keys()]);
    this.#encoder = new PromptEncoder(this.#tokenizer.encode);
  }

  /** Returns those of the tags that have an added token which is not a marker. */
  findUnmarked(tags: string[]): string[] {
    return this.#tokenizer.unmarked.filter((token) => tags.includes(token));
  }

  async render(
    variables: JsonObject,
    options: EncodeOptions,
    prefill?: Prefill,
  ): Promise<RenderedPrompt> {
    const template = involvesTools(variables) ? this.#template : this.#plainTemplate;
    const fill = (given: unknown) => {
      const escaped = this.#escaper.escape(given);
      return template.render({ ...(isJsonObject(escaped) && escaped), ...this.#namedTokens });
    };

    const excess = await this.#findExcess(variables, fill, options);
    if (excess) return { ids: excess, ending: "" };

    let prompt: string;
    try {
      prompt = fill(variables);
    } catch (error) {
      return { refusal: this.#escaper.unescape(messageOf(error)) };
    }

    if (prefill) prompt += openAnswer(prompt, prefill) + this.#escaper.escape(prefill.text);
    const ids = await this.#encoder.encode(this.#split(prompt), options);
    return { ids, ending: prompt.slice(-ENDING_LENGTH) };
  }

  /**
   * Detects a huge context without rendering it. If its long texts alone exceed `maxTokens`, this
   * returns their ids, which are enough for the caller to report the overflow.
   */
  async #findExcess(
    variables: JsonObject,
    fill: (variables: unknown) => string,
    options: EncodeOptions,
  ) {
    if (lengthOfTexts(variables) <= options.maxTokens * SUSPECT_CHARACTERS_PER_TOKEN)
      return undefined;

    let texts: string[];
    try {
      texts = shownTexts(variables, fill);
    } catch {
      // A template that raises on the placeholders may still accept the real texts.
      return undefined;
    }
    const maxTokens = options.maxTokens * EXCESS_MARGIN;
    const ids = await this.#encoder.encode(texts, { ...options, maxTokens });
    return ids.count > maxTokens ? ids : undefined;
  }

  #split(prompt: string): Piece[] {
    // Splitting on a capture group puts the markers at the odd indexes.
    const parts = prompt.split(this.#markerPattern);
    const markerAt = (index: number) => this.#markers.get(parts[index] ?? "");

    return parts.map((part, index) => {
      const marker = index % 2 === 1 && markerAt(index);
      if (marker) return { id: marker.id, text: part };

      let text = this.#escaper.unescape(part);
      if (markerAt(index - 1)?.rstrip) text = text.trimStart();
      if (markerAt(index + 1)?.lstrip) text = text.trimEnd();
      return text && this.#tokenizer.prefixed(text, index === 0);
    });
  }
}

/** Matches control tokens such as `<|im_end|>`, `<｜User｜>` and DeepSeek's `｜DSML｜`. */
const CONTROL_TOKEN = /^<[|｜]|^｜.+｜$/;

/**
 * `special` alone misses tags in some tokenizers, such as Qwen's. But not every added token is a
 * marker either: some tokenizers add plain words, HTML tags and runs of whitespace.
 */
function pickMarkers(added: AddedToken[], source: TemplateSource): AddedToken[] {
  const contents = new Set(added.map(({ content }) => content));
  const wholeSets = source.tagSets.filter((set) => set.every((tag) => contents.has(tag)));
  const tags = new Set([...source.tags, ...wholeSets.flat()]);
  const templates = source.template + (source.plainTemplate ?? "");

  return added.filter(
    ({ content, special }) =>
      special === true ||
      tags.has(content) ||
      CONTROL_TOKEN.test(content) ||
      (/^[<[].+[>\]]$/.test(content) && templates.includes(content)),
  );
}

function involvesTools({ tools, messages }: JsonObject): boolean {
  const isResult = (message: unknown) => isJsonObject(message) && message.role === "tool";
  return tools !== undefined || (Array.isArray(messages) && messages.some(isResult));
}

/** Returns the total length of all the strings in a JSON value. */
function lengthOfTexts(value: unknown): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce((sum: number, each) => sum + lengthOfTexts(each), 0);
}

/**
 * Returns the long texts among the variables that the template renders in full. A template may drop
 * or shorten any text, as it does old reasoning. To find out which, it is run on numbered
 * placeholders of the same lengths, which are cheap to escape.
 */
function shownTexts(variables: unknown, render: (variables: unknown) => string): string[] {
  const texts: string[] = [];

  function withPlaceholders(value: unknown): unknown {
    if (typeof value === "string" && value.length >= LONG_TEXT) {
      return `${`@${texts.push(value) - 1}`.padEnd(value.length - 1, "_")}@`;
    }
    if (Array.isArray(value)) return value.map(withPlaceholders);
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, each]) => [key, withPlaceholders(each)]),
    );
  }

  return [...render(withPlaceholders(variables)).matchAll(PLACEHOLDER)].flatMap(
    ([shown, number]) => {
      const text = texts[Number(number)];
      return text?.length === shown.length ? text.trim() : [];
    },
  );
}
