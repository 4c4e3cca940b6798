import { sql } from "kysely";
import { notFound } from "../../protocol/errors.ts";
import type { Page, PageQuery } from "../../protocol/paging.ts";
import type { ResponseObject } from "../../protocol/response.ts";
import type { ItemReader } from "../items/item-reader.ts";
import { listItems } from "../items/listed-items.ts";
import { loadPage } from "../items/read-items.ts";
import { selectOutput, selectResponse } from "./responses.ts";
import { selectInput } from "./shared-input.ts";

export async function readResponse(reader: ItemReader, id: string): Promise<ResponseObject> {
  const { status, body, listed } = await reader.read(async (scope) => {
    const response = selectResponse(scope, id);
    const row = await response
      .select(["status", sql<number>`octet_length(body)`.as("bytes")])
      .executeTakeFirst();
    if (!row) throw notFound("Response", id);

    reader.reservation.take(row.bytes);
    const { body } = await response.select("body").executeTakeFirstOrThrow();
    const listed = await listItems(scope.db, selectOutput(scope, row.seq));
    return { status: row.status, body, listed };
  });

  const { entries } = await reader.load(listed);
  const response = await reader.parse<ResponseObject>(body);
  return { ...response, status, output: entries.map(({ item }) => item) };
}

export function listInputItems(reader: ItemReader, id: string, query: PageQuery): Promise<Page> {
  return loadPage(reader, query, async (scope) => {
    const row = await selectResponse(scope, id).select("base").executeTakeFirst();
    if (!row) throw notFound("Response", id);
    return selectInput(scope, row);
  });
}
