/** Why a file gives no text, with the code that OpenAI's API has for that cause. */
const CODES = {
  unsupported_format: "unsupported_file",
  unknown_encoding: "unsupported_file",
  empty: "invalid_file",
  scanned: "invalid_file",
  unmapped_fonts: "invalid_file",
  encrypted: "invalid_file",
  damaged: "invalid_file",
  too_large: "invalid_file",
  too_slow: "invalid_file",
} as const;

export type DocumentFailure = keyof typeof CODES;

/**
 * A failure that lies in the file, so that reading it again would not help. The message is for the
 * user, and quotes neither the file nor its name.
 */
export class DocumentError extends Error {
  readonly failure: DocumentFailure;
  readonly code: (typeof CODES)[DocumentFailure];

  constructor(failure: DocumentFailure, message: string) {
    super(message);
    this.failure = failure;
    this.code = CODES[failure];
  }
}
