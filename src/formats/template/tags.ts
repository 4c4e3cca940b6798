import type { Piece, Vocabulary } from "../encoding/vocabulary.ts";

/**
 * Looks up a model's tags. A tag is a marker if the tokenizer has a token for it, and else text.
 */
export class Tags {
  readonly #ids: Map<string, number>;
  readonly #template: string;

  constructor({ markers }: Vocabulary, template: string) {
    this.#ids = new Map([...markers].map(([id, text]) => [text, id]));
    this.#template = template;
  }

  isMarker(tag: string): boolean {
    return this.#ids.has(tag);
  }

  isInTemplate(tag: string): boolean {
    return this.#template.includes(tag);
  }

  piece(text: string): Piece {
    const id = this.#ids.get(text);
    return id === undefined ? text : { id, text };
  }

  idsOf(tags: string[]): number[] {
    return tags.flatMap((tag) => this.#ids.get(tag) ?? []);
  }
}
