import * as z from "zod";
import { indexAfter } from "../../base/code-points.ts";
import { parseFast } from "../../base/zod-schemas.ts";
import type { Step } from "../history/steps.ts";

// Each citation repeats its source's fields, and a client that replays a search may have written them.
export const MAX_URL_LENGTH = 2048;
const MAX_NAME_LENGTH = 1024;
const MAX_TITLE_LENGTH = 300;

const name = z.string().max(MAX_NAME_LENGTH);
const file = z.object({ type: z.literal("file"), file_id: name, filename: name });
const page = z.object({
  type: z.literal("page"),
  url: z.string().max(MAX_URL_LENGTH),
  title: z.string().transform(shortTitle),
});
const source = z.discriminatedUnion("type", [file, page]);

/** A file or a web page of which a search has shown the model something, so that it may be cited. */
export type Source = z.output<typeof source>;
export type FileSource = z.output<typeof file>;
export type PageSource = z.output<typeof page>;

/**
 * The field of a function's output that lists its sources. No backend sends it on. Since it travels
 * with the output, a result that truncation or compaction has dropped can no longer be cited.
 */
export const SOURCES_FIELD = "callsign:sources";

/** How many of a prompt's sources can be cited, counted from its end. */
export const MAX_SOURCES = 2000;

/** The sources that the model is shown in these steps, the latest first. */
export function sourcesIn(steps: Step[]): Source[] {
  const listed: unknown[] = [];
  for (let at = steps.length - 1; at >= 0 && listed.length < MAX_SOURCES; at--) {
    const step = steps[at];
    if (step?.type !== "model") continue;
    for (const { output } of step.entries) {
      const own = output?.[SOURCES_FIELD];
      if (Array.isArray(own)) listed.push(...own.slice(0, MAX_SOURCES - listed.length));
    }
  }
  return listed.flatMap((each) => parseFast(source, each).data ?? []);
}

export function shortTitle(title: string): string {
  return title.slice(0, indexAfter(title, 0, MAX_TITLE_LENGTH));
}
