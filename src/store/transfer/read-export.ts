import type * as z from "zod";
import { isJsonObject, parseJson } from "../../base/json.ts";
import * as format from "./format.ts";
import { lineError, type NumberedLine } from "./read-lines.ts";

export interface NumberedRow {
  line: NumberedLine;
  row: format.ExportRow;
}

const NOT_AN_EXPORT = "it is not a Callsign export. Give a file that 'callsign export' wrote.";

/** Reads the first line, and throws unless it is a header that this release can import. */
export async function readHeader(lines: AsyncIterator<NumberedLine>) {
  const first = await lines.next();
  if (first.done) throw lineError(1, `it is empty, so ${NOT_AN_EXPORT}`);

  const { number, text } = first.value;
  const { data } = format.header.safeParse(parseJson(text));
  if (!data) throw lineError(number, NOT_AN_EXPORT);
  if (data.version > format.VERSION) {
    throw lineError(
      number,
      `a newer Callsign wrote it (format ${data.version}; this one reads up to ` +
        `${format.VERSION}). Upgrade Callsign.`,
    );
  }
  return data;
}

/** Yields and counts the rows after the header. Throws unless the trailer confirms the counts. */
export async function* readRows(lines: AsyncIterable<NumberedLine>, counts: format.RowCounts) {
  let last = 1;
  let hasEnded = false;

  for await (const line of lines) {
    last = line.number;
    if (hasEnded) throw lineError(last, "it comes after the end of the export. Remove it.");
    const value = parseJson(line.text);
    if (!isJsonObject(value)) {
      throw lineError(last, "it is not a JSON object. The file is cut short or damaged.");
    }

    if ("end" in value) {
      checkCounts(parseAs(format.trailer, value, last).end, counts, last);
      hasEnded = true;
    } else {
      const row = parseAs(format.row, value, last);
      counts[row.table]++;
      yield { line, row } satisfies NumberedRow;
    }
  }
  if (!hasEnded) throw lineError(last, "the file is cut short here: its last line is missing.");
}

function checkCounts(expected: format.RowCounts, found: format.RowCounts, number: number): void {
  for (const table of format.TABLES) {
    if (expected[table] === found[table]) continue;
    throw lineError(
      number,
      `the export had ${expected[table]} rows of ${table}, but this file holds ${found[table]}.`,
    );
  }
}

function parseAs<Output>(schema: z.ZodType<Output>, value: unknown, number: number): Output {
  const result = schema.safeParse(value);
  if (result.success) return result.data;

  const messages = result.error.issues.map(({ path, message }) =>
    path.length > 0 ? `'${path.join(".")}': ${message}` : message,
  );
  throw lineError(number, `${messages[0]}.`);
}
