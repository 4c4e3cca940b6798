import type { ReplyWriter } from "../../turn/backend.ts";
import type { UpstreamErrors } from "../failures/upstream-errors.ts";

export interface StreamContext {
  reply: ReplyWriter;
  errors: UpstreamErrors;
}

/** How an event points at an item. Providers leave out either, and some change ids as they go. */
export interface StreamAddress {
  index?: number;
  id?: string;
}

/** An item of an upstream's stream, and what the client has been sent of it. */
export abstract class StreamedItem {
  readonly type: string;
  readonly index: number | undefined;
  readonly #ids = new Set<string>();
  protected readonly reply: ReplyWriter;
  protected readonly errors: UpstreamErrors;
  #hasChangedIds = false;
  isDone = false;

  constructor(type: string, { index, id }: StreamAddress, { reply, errors }: StreamContext) {
    this.type = type;
    this.index = index;
    this.reply = reply;
    this.errors = errors;
    if (id) this.#ids.add(id);
  }

  hasId(id: string | undefined): boolean {
    return id !== undefined && this.#ids.has(id);
  }

  protected noteId(id: string | undefined): void {
    if (id === undefined || this.#ids.has(id)) return;
    if (this.#ids.size > 0) this.noteChangedIds();
    this.#ids.add(id);
  }

  protected noteChangedIds(): void {
    if (!this.#hasChangedIds) this.reply.repaired("ids_changed");
    this.#hasChangedIds = true;
  }
}
