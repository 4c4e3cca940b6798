import * as z from "zod";
import type { JsonObject } from "../../../base/json.ts";
import { lenient, listOf } from "../../../base/zod-schemas.ts";
import { asJsonArray, type SerializedIds } from "../../../formats/encoding/notation.ts";
import { SerializedJson } from "../../http/serialize.ts";
import type { WorkerClient } from "../../http/worker-client.ts";
import { shapeBody } from "../../shape-body.ts";
import type { GenerationEnd, ServedModel, TokenSink } from "../engine.ts";

export const tokenIds = listOf(z.int().min(0));
export const count = lenient(z.int().min(0));

export const jsonOf = (prompt: SerializedIds) => new SerializedJson(asJsonArray(prompt));

interface FrameReader<Frame> {
  schema: z.ZodType<Frame>;
  /** Passes on a frame's tokens. Returns the finish, once the engine has stated it. */
  read(frame: Frame): GenerationEnd | undefined;
  isCumulative?: boolean;
}

/** Posts a generation, and reads its frames to the end. */
export async function streamTokens<Frame>(
  client: WorkerClient,
  { path, body }: { path: string; body: JsonObject },
  { signal, headers, tap, backlog }: TokenSink,
  { schema, read, isCumulative }: FrameReader<Frame>,
): Promise<GenerationEnd> {
  const { errors } = client;
  let finish: GenerationEnd | undefined;

  function frame(object: JsonObject): void {
    if (object.error || object.object === "error") throw errors.fromFrame(object);
    const parsed = schema.safeParse(object);
    if (!parsed.success) throw errors.malformed(parsed.error);
    finish = read(parsed.data) ?? finish;
  }

  await client.post(path, shapeBody(body, client.upstream), {
    signal,
    headers,
    tap,
    reply: { accepted() {}, repaired() {}, backlog },
    reader: {
      frame,
      whole: frame,
      isCumulative,
      get progress() {
        return finish ? "finished" : "reading";
      },
    },
  });
  if (!finish) throw errors.unfinished();
  return finish;
}

const modelList = z.object({
  data: z.array(z.object({ id: z.string(), root: lenient(z.string()), max_model_len: count })),
});

/** Reads the list of models as vLLM and SGLang extend it. */
export async function listServedModels(client: WorkerClient, path: string): Promise<ServedModel[]> {
  const list = modelList.safeParse(await client.get(path, { isOptional: true })).data;
  return (list?.data ?? []).map(({ id, root, max_model_len }) => ({
    name: id,
    path: root,
    window: max_model_len || undefined,
  }));
}
