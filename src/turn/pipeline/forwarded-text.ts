import type { JsonObject } from "../../base/json.ts";
import type { Logprob } from "../../protocol/content.ts";
import type { PartKind } from "../../protocol/events.ts";
import type { ReplyWriter, TextWriter } from "../backend.ts";
import type { NativeState } from "../history/entry.ts";
import type { StageHandlers } from "./stage.ts";

/** A message that passes through a stage which works on one `output_text` part at a time. */
export abstract class ForwardedText implements TextWriter {
  protected readonly next: TextWriter;

  constructor(next: TextWriter) {
    this.next = next;
  }

  protected abstract writeOutput(text: string, logprobs: Logprob[] | undefined): void;
  /** Writes all that the current part still lacks. More text may follow in the same part. */
  abstract flush(): void;
  /** Forgets the current part, so that offsets count from 0 again. */
  protected abstract resetPart(): void;

  get native(): NativeState {
    return this.next.native;
  }

  get isOpen(): boolean {
    return this.next.isOpen;
  }

  get isClosed(): boolean {
    return this.next.isClosed;
  }

  get phase(): string | undefined {
    return this.next.phase;
  }

  set phase(phase: string | undefined) {
    this.next.phase = phase;
  }

  textOf(kind: PartKind): string {
    return this.next.textOf(kind);
  }

  startPart(kind: PartKind): void {
    this.#endPart();
    this.next.startPart(kind);
  }

  write(kind: PartKind, text: string, logprobs?: Logprob[]): void {
    if (kind === "output_text") {
      this.writeOutput(text, logprobs);
    } else if (text !== "") {
      this.#endPart();
      this.next.write(kind, text, logprobs);
    }
  }

  annotate(annotation: JsonObject): void {
    this.next.annotate(annotation);
  }

  close(): void {
    this.flush();
    this.next.close();
  }

  #endPart(): void {
    this.flush();
    this.resetPart();
  }
}

/** The handlers of a stage that passes each message through such a writer. */
export function forwardMessages(
  next: ReplyWriter,
  wrap: (message: TextWriter) => ForwardedText,
): StageHandlers {
  const messages: ForwardedText[] = [];
  return {
    openText(start) {
      if (start.type !== "message") return next.openText(start);
      const message = wrap(next.openText(start));
      messages.push(message);
      return message;
    },

    end(ending) {
      for (const message of messages) if (message.isOpen) message.flush();
      return ending;
    },
  };
}
