import { TimeSlicer } from "../../base/time-slicer.ts";
import { type ContentPart, looksLikeOwnFileId, type MediaPart } from "../../protocol/content.ts";
import { ApiError, notFound, quote } from "../../protocol/errors.ts";
import { type Limits, pastLimit } from "../../protocol/limits.ts";
import { AdjustableError } from "../adjustments.ts";
import { RetryableError } from "../backend.ts";
import type { MemoryAccount } from "../memory.ts";
import type { CountRepair, Repair } from "../repairs.ts";
import type { TenantStore } from "../store.ts";
import type { FileFitter, FileForm, FitOptions } from "./file-fitter.ts";
import { omissionNotice, partInForm, toFencedText } from "./file-forms.ts";
import { fileIdOf, type NewPlace } from "./file-parts.ts";

interface FileDependencies {
  tenant: string;
  store: TenantStore;
  memory: MemoryAccount;
  limits: Limits;
  repaired: CountRepair;
}

interface FileRequest {
  newParts: Map<MediaPart, NewPlace>;
  /** The request's field that errors name. */
  param: string;
  /** In a relayed request, inline data that cannot be read is left to an upstream that takes files. */
  isRelayed?: boolean;
}

/** The form in which a file is sent, or the error if it cannot be shown. */
type Outcome = Exclude<FileForm, { type: "unreadable" }> | ApiError;

/** The files as they have been fitted for one upstream, which the rounds of a turn share. */
interface Fitting extends Pick<FitOptions, "needsText"> {
  fitter: FileFitter;
  outcomes: Map<MediaPart | string, Outcome>;
  /** Whether the upstream has been given a file whose text could be sent instead. */
  hasSentData: boolean;
}

export interface TextRetry<Prompt> {
  prompt?: Prompt;
  error: unknown;
}

const MAX_PROMPT_FILES = 1000;

/** Bare base64 has no colon. Some engines take a file's URL in the place of its data. */
const URL_START = /^(?!data:)[a-z]{2,10}:/i;

/**
 * Fits the files of one request to its upstreams. A file that cannot be shown is an error where the
 * client can still take it back. Elsewhere the model gets a notice, and the conversation goes on.
 */
export class RequestFiles {
  readonly #dependencies: FileDependencies;
  readonly #request: FileRequest;
  /** The parts whose repair has been counted. A turn may fit its prompt several times. */
  readonly #counted = new WeakSet<MediaPart>();
  #fitting: Fitting | undefined;
  #reserved = 0;

  constructor(dependencies: FileDependencies, request: FileRequest) {
    this.#dependencies = dependencies;
    this.#request = request;
  }

  /** Refuses new input that has too many files, or an id that is unknown, without loading any file. */
  async checkNew(fitter: FileFitter): Promise<void> {
    const ids = new Set([...this.#request.newParts.keys()].flatMap((part) => fileIdOf(part) ?? []));
    if (ids.size > MAX_PROMPT_FILES) throw this.#tooMany();
    for (const id of ids) {
      const isKnown = looksLikeOwnFileId(id)
        ? await this.#dependencies.store.findFile(id)
        : fitter.takesFiles;
      if (!isKnown) throw notFound("File", id, this.#request.param);
    }
  }

  /** Returns what is to be sent in the place of each of these parts that has to change. */
  async replacementsFor(parts: MediaPart[], fitter: FileFitter, signal: AbortSignal) {
    const { limits } = this.#dependencies;
    if (this.#fitting?.fitter !== fitter) {
      this.#fitting = { fitter, needsText: false, hasSentData: false, outcomes: new Map() };
    }
    const fitting = this.#fitting;
    const replacements = new Map<ContentPart, ContentPart>();
    const files = new Set<MediaPart | string>();
    const slicer = new TimeSlicer();
    let total = 0;
    /** Once a limit is reached, no earlier file is read. */
    let excess: ApiError | undefined;

    for (const part of parts.toReversed()) {
      if (slicer.isExhausted) await slicer.yield();
      const key = keyOf(part);
      if (files.add(key).size > MAX_PROMPT_FILES) excess ??= this.#tooMany();
      let outcome = excess ?? fitting.outcomes.get(key) ?? (await this.#fit(part, fitting, signal));
      if (!excess) fitting.outcomes.set(key, outcome);

      total += sizeOf(outcome);
      if (total > limits.history_bytes) {
        excess ??= this.#tooLarge();
        outcome = excess;
      }

      if (outcome instanceof ApiError) {
        if (this.#request.newParts.get(part) === "message") throw outcome;
        this.#count(part, "file_omitted");
        replacements.set(part, omissionNotice(outcome.message));
      } else if (outcome.type === "unchanged") {
        fitting.hasSentData ||= dataOf(part) !== undefined;
      } else {
        await this.#reserveUpTo(total);
        fitting.hasSentData ||= outcome.type === "file";
        if (outcome.type === "text") this.#count(part, "file_inlined");
        replacements.set(part, partInForm(part, outcome));
      }
    }
    return replacements;
  }

  /**
   * After a refusal that documents may have caused, has them sent as their text from now on, and
   * gives the prompt that `refit` then makes. Without a prompt, it gives the error to go on with.
   */
  async retryWithText<Prompt>(
    error: unknown,
    refit: () => Promise<Prompt>,
  ): Promise<TextRetry<Prompt>> {
    const fitting = this.#fitting;
    if (!fitting?.hasSentData || fitting.needsText || !mayRefuseFiles(error)) return { error };
    this.#fitting = { ...fitting, needsText: true, outcomes: new Map() };

    try {
      const prompt = await refit();
      this.#dependencies.repaired("file_rejected");
      return { error, prompt };
    } catch (cause) {
      this.#fitting = fitting;
      const isFilesFault = cause instanceof ApiError && cause.status < 429;
      return { error: isFilesFault ? withReason(error, cause) : cause };
    }
  }

  async #fit(
    part: MediaPart,
    { fitter, needsText }: Fitting,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const options = { tenant: this.#dependencies.tenant, signal, needsText };
    const id = fileIdOf(part);
    const filename = part.type === "input_file" ? (part.filename ?? "") : "";

    if (id && looksLikeOwnFileId(id)) return this.#fitUploaded(part, id, fitter, options);
    const data = dataOf(part);
    if (data) {
      const form = await fitter.fit({ filename, data }, options);
      const mayPass = this.#request.isRelayed && fitter.takesFiles && !needsText;
      return mayPass && form.type === "unreadable"
        ? { type: "unchanged" }
        : this.#outcomeOf(filename, form);
    }
    if (fitter.takesFiles) return { type: "unchanged" };
    if (id) return notFound("File", id, this.#request.param);
    const message =
      "The upstream takes no file by its URL, and Callsign fetches none. Upload the file, or send its data.";
    return new ApiError("unsupportedParameter", message, { param: this.#request.param });
  }

  async #fitUploaded(part: MediaPart, id: string, fitter: FileFitter, options: FitOptions) {
    const { store, memory, limits } = this.#dependencies;
    const file = await store.findFile(id);
    if (!file) return notFound("File", id, this.#request.param);
    if (file.bytes > limits.history_bytes) return this.#tooLarge();

    let loadedBytes = 0;
    const load = async () => {
      const loaded = await store.loadFile(id, limits.history_bytes);
      if (!loaded) throw notFound("File", id, this.#request.param);
      loadedBytes = loaded.bytes.length;
      return loaded.bytes;
    };
    try {
      const { filename } = file;
      const isImage = part.type === "input_image";
      return this.#outcomeOf(filename, await fitter.fit({ filename, id, isImage, load }, options));
    } catch (error) {
      // The file was deleted after it had been found.
      if (error instanceof ApiError && error.kind === "notFound") return error;
      throw error;
    } finally {
      memory.release(loadedBytes);
    }
  }

  #outcomeOf(filename: string, form: FileForm): Outcome {
    if (form.type === "text") return { type: "text", text: toFencedText(form.text, filename) };
    if (form.type !== "unreadable") return form;
    // The message may become a notice in the prompt, where a name must not begin a line of its own.
    const name = filename && ` ${quote(filename).replace(/\s/g, " ")}`;
    const message = `Cannot read the file${name}: ${form.reason}`;
    return new ApiError("invalidValue", message, { param: this.#request.param });
  }

  #count(part: MediaPart, repair: Repair): void {
    if (!this.#counted.has(part)) this.#dependencies.repaired(repair);
    this.#counted.add(part);
  }

  /** Each prompt of a request takes the place of the one before it, so only the largest counts. */
  async #reserveUpTo(bytes: number): Promise<void> {
    if (bytes <= this.#reserved) return;
    await this.#dependencies.memory.reserve(bytes - this.#reserved);
    this.#reserved = bytes;
  }

  #tooLarge(): ApiError {
    const problem = `The files take more than ${this.#dependencies.limits.history_bytes} bytes in the prompt`;
    return pastLimit(problem, "history_bytes", this.#request.param);
  }

  #tooMany(): ApiError {
    const message = `A prompt may have at most ${MAX_PROMPT_FILES} different files.`;
    return new ApiError("limitExceeded", message, { param: this.#request.param });
  }
}

/** How much a file adds to the history that is in memory already. */
function sizeOf(outcome: Outcome): number {
  if (outcome instanceof ApiError || outcome.type === "unchanged") return 0;
  return outcome.type === "text" ? outcome.text.length : outcome.url.length;
}

/** Parts that refer to one uploaded file in the same way are fitted once. */
function keyOf(part: MediaPart): MediaPart | string {
  const id = fileIdOf(part);
  return id && looksLikeOwnFileId(id) ? `${part.type} ${id}` : part;
}

function dataOf(part: MediaPart): string | undefined {
  const data = part.type === "input_file" ? part.file_data : undefined;
  return data && !URL_START.test(data) ? data : undefined;
}

/** Engines that take no files say so in many ways, so this is any refusal without another known cause. */
function mayRefuseFiles(error: unknown): error is ApiError {
  if (!(error instanceof ApiError) || error instanceof AdjustableError) return false;
  if (error instanceof RetryableError && error.strategy !== "drop_old_media") return false;
  return error.kind === "upstreamRefused";
}

/** Adds to a refusal why no text could be sent. A retry without older images may still get past it. */
function withReason(refusal: ApiError, cause: ApiError): ApiError {
  const message = `${refusal.message} No text could be sent instead. ${cause.message}`;
  const details = { code: refusal.body.code ?? undefined, param: refusal.body.param };
  return refusal instanceof RetryableError
    ? new RetryableError(refusal.strategy, refusal.kind, message, details)
    : new ApiError(refusal.kind, message, details);
}
