import type { Template } from "@huggingface/jinja";
import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { WrittenIds } from "../encoding/notation.ts";
import { type Order, PromptEncoder } from "../encoding/prompt-encoder.ts";
import type { Piece, Vocabulary } from "../encoding/vocabulary.ts";
import { anyOf } from "../tag-finder.ts";
import { parseTemplate } from "./jinja.ts";
import { lengthOfTexts, shownTexts } from "./long-texts.ts";
import { Shield } from "./shield.ts";
import { type AddedToken, openTokenizer, type TextTokenizer } from "./tokenizer.ts";

export interface TemplateSource {
  tokenizer: Uint8Array;
  template: string;
  /** Takes its place for a context without tools, if the model has one for that. */
  plainTemplate: string | undefined;
  namedTokens: Record<string, string>;
  /** Tags that parsers look for. They are markers even if the template has no use for them. */
  tags: string[];
}

type Rendered =
  | { refusal: string }
  | {
      ids: WrittenIds;
      /** The end of the prompt, where a template may open or close the reasoning. */
      ending: string;
    };

const ENDING_LENGTH = 100;

/** Few texts have so many. A context that would need them to fit is counted before it is built. */
const SUSPECT_CHARACTERS_PER_TOKEN = 8;

/** A text by itself may take a few more tokens than it does in the prompt. */
const EXCESS_MARGIN = 1.25;

/** A model's template and tokenizer. It lives on the encoding thread. */
export class TemplateCodec {
  readonly vocabulary: Vocabulary;
  readonly #template: Template;
  readonly #plainTemplate: Template;
  readonly #namedTokens: Record<string, string>;
  readonly #tokenizer: TextTokenizer;
  readonly #markers: Map<string, AddedToken>;
  readonly #markerPattern: RegExp;
  readonly #shield: Shield;
  readonly #encoder: PromptEncoder;

  constructor({ tokenizer, template, plainTemplate, namedTokens, tags }: TemplateSource) {
    // Qwen does not call its tags special. Other tokenizers add plain words and runs of blanks.
    const isMarker = ({ content, special }: AddedToken) =>
      special === true ||
      tags.includes(content) ||
      /^<[|｜]/.test(content) ||
      (/^[<[].+[>\]]$/.test(content) && (template + (plainTemplate ?? "")).includes(content));

    this.#template = parseTemplate(template);
    this.#plainTemplate = plainTemplate ? parseTemplate(plainTemplate) : this.#template;
    this.#namedTokens = namedTokens;
    this.#tokenizer = openTokenizer(tokenizer, isMarker);
    this.vocabulary = this.#tokenizer.vocabulary;
    this.#markers = new Map(this.#tokenizer.markers.map((token) => [token.content, token]));
    this.#markerPattern = new RegExp(`(${anyOf([...this.#markers.keys()])})`);
    this.#shield = new Shield([...this.#markers.keys()]);
    this.#encoder = new PromptEncoder(this.#tokenizer.encode);
  }

  async render(variables: JsonObject, order: Order): Promise<Rendered> {
    const template = involvesTools(variables) ? this.#template : this.#plainTemplate;
    const fill = (given: unknown) => {
      const covered = this.#shield.cover(given);
      return template.render({ ...(isJsonObject(covered) && covered), ...this.#namedTokens });
    };

    const excess = await this.#findExcess(variables, fill, order);
    if (excess) return { ids: excess, ending: "" };

    let prompt: string;
    try {
      prompt = fill(variables);
    } catch (error) {
      return { refusal: this.#shield.uncover(messageOf(error)) };
    }

    const ids = await this.#encoder.encode(this.#split(prompt), order);
    return { ids, ending: prompt.slice(-ENDING_LENGTH) };
  }

  /** More ids than the order allows, if the long texts of a huge context alone come to that. */
  async #findExcess(variables: JsonObject, fill: (variables: unknown) => string, order: Order) {
    if (lengthOfTexts(variables) <= order.maxTokens * SUSPECT_CHARACTERS_PER_TOKEN)
      return undefined;

    let texts: string[];
    try {
      texts = shownTexts(variables, fill);
    } catch {
      // What the template has against blanks, it need not have against the texts.
      return undefined;
    }
    const maxTokens = order.maxTokens * EXCESS_MARGIN;
    const ids = await this.#encoder.encode(texts, { ...order, maxTokens });
    return ids.count > maxTokens ? ids : undefined;
  }

  #split(prompt: string): Piece[] {
    // Splitting at a captured pattern puts the markers at the odd places.
    const parts = prompt.split(this.#markerPattern);
    const markerAt = (place: number) => this.#markers.get(parts[place] ?? "");

    return parts.map((part, place) => {
      const marker = place % 2 === 1 && markerAt(place);
      if (marker) return { id: marker.id, text: part };

      let text = this.#shield.uncover(part);
      if (markerAt(place - 1)?.rstrip) text = text.trimStart();
      if (markerAt(place + 1)?.lstrip) text = text.trimEnd();
      return text && this.#tokenizer.prefixed(text, place === 0);
    });
  }
}

function involvesTools({ tools, messages }: JsonObject): boolean {
  const isResult = (message: unknown) => isJsonObject(message) && message.role === "tool";
  return tools !== undefined || (Array.isArray(messages) && messages.some(isResult));
}
