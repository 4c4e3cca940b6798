import * as z from "zod";
import { optional } from "../base/zod-schemas.ts";
import { inputItems } from "./items.ts";
import { type Metadata, metadata } from "./metadata.ts";

export interface Conversation {
  id: string;
  object: "conversation";
  created_at: number;
  metadata: Metadata;
}

export const createConversationBody = z
  .object({ metadata: optional(metadata), items: optional(inputItems) })
  .prefault({});

export const updateConversationBody = z.object({ metadata: metadata.nullable() });

export const appendItemsBody = z.object({ items: inputItems });
