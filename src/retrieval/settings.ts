import * as z from "zod";

export const fileSearchSchema = z.strictObject({
  /** A model that an upstream serves at `/v1/embeddings`. Without one, search is by keyword alone. */
  embedding_model: z.string().min(1).optional(),
});
