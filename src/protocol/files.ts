import * as z from "zod";
import { mintId } from "./ids.ts";
import { integerText, twoWayPageQuery } from "./paging.ts";

export const FILE_PURPOSES = [
  "assistants",
  "user_data",
  "vision",
  "batch",
  "fine-tune",
  "evals",
] as const;

export interface FileObject {
  id: string;
  object: "file";
  bytes: number;
  created_at: number;
  expires_at: number | null;
  filename: string;
  purpose: (typeof FILE_PURPOSES)[number];
  /** The SDKs' `waitForProcessing` polls until it sees this. */
  status: "processed";
}

/** A file's id has a hyphen, as OpenAI's have. Some clients tell an id from base64 data by it. */
export function mintFileId(): string {
  const digits = mintId("").slice(1);
  // A random UUID has a 4 in that place, so `looksLikeOwnFileId` can tell other servers' ids from these.
  return `file-${digits.slice(0, 12)}0${digits.slice(13)}`;
}

const HOUR_SECONDS = 3600;
const MONTH_SECONDS = 30 * 86_400;

/** The text fields of an upload, under the names that the SDKs give them in a form. */
export const uploadFields = z
  .object({
    purpose: z.enum(FILE_PURPOSES),
    "expires_after[anchor]": z.literal("created_at").optional(),
    "expires_after[seconds]": integerText(z.int().min(HOUR_SECONDS).max(MONTH_SECONDS)).optional(),
  })
  .refine((fields) => !fields["expires_after[anchor]"] || fields["expires_after[seconds]"], {
    path: ["expires_after[seconds]"],
    when: ({ issues }) => issues.length === 0,
  })
  .transform(({ purpose, "expires_after[seconds]": seconds }) => ({
    purpose,
    lifetimeSeconds: seconds ?? (purpose === "batch" ? MONTH_SECONDS : undefined),
  }));

const MAX_LISTED_FILES = 10_000;

export const fileListQuery = twoWayPageQuery.extend({
  limit: integerText(z.int().min(1).max(MAX_LISTED_FILES)).default(MAX_LISTED_FILES),
  purpose: z.string().max(64).optional(),
});

export type FileListQuery = z.output<typeof fileListQuery>;
