import { ApiError, type ErrorDetails, type ErrorKind } from "../protocol/errors.ts";

/** The levels of JSON Schema that an engine may read, from the fullest to the plainest. */
export const SCHEMA_LEVELS = ["any", "typed", "portable", "plain"] as const;

/** What an engine accepts. Its profile says so beforehand, and its refusals can correct that. */
export interface Accepted {
  /** `true` stands for any value. */
  efforts: string[] | true;
  service_tiers: string[] | true;
  text_formats: ("json_object" | "json_schema")[];
  /** The forms of `tool_choice` that force a call, with the preferred one first. */
  forced_calls: ("required" | "named")[];
  schemas: (typeof SCHEMA_LEVELS)[number];
  /**
   * How Claude or Gemini is told how much to think: by a level, by a budget of tokens, or not at
   * all. With "auto", the model's name decides.
   */
  thinking: "auto" | "level" | "budget" | "omit";
}

/** What has been learnt from a worker's refusals of one request. It outranks the profile. */
export interface Adjustments extends Partial<Accepted> {
  /** The highest limit on output tokens that the engine takes. */
  maxOutputTokens?: number;
  /**
   * Maps a field of the upstream's request to "omit", or to the name that it is to be sent under.
   */
  fields?: Record<string, string>;
  /** The request is to be sent unstreamed, because a stream would hide a refusal or the counts. */
  unstreamed?: boolean;
}

export function withAdjustments(known: Adjustments = {}, learnt: Adjustments): Adjustments {
  return { ...known, ...learnt, fields: { ...known.fields, ...learnt.fields } };
}

/** A refusal that says what the engine would accept, so that the request can be sent that way. */
export class AdjustableError extends ApiError {
  /** What was refused, such as "effort". Each subject is adjusted only once. */
  readonly subject: string;
  readonly adjustments: Adjustments;

  constructor(
    { subject, adjustments }: Pick<AdjustableError, "subject" | "adjustments">,
    kind: ErrorKind,
    message: string,
    details?: ErrorDetails,
  ) {
    super(kind, message, details);
    this.subject = subject;
    this.adjustments = adjustments;
  }
}
