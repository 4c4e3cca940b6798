import type { JsonObject } from "../../base/json.ts";
import { wellFormed } from "../../base/well-formed.ts";

/** A value that is JSON already, in pieces. A body may have one, as a field of its own. */
export class WrittenJson {
  readonly pieces: Uint8Array[];

  constructor(pieces: Uint8Array[]) {
    this.pieces = pieces;
  }
}

export function serialize(body: JsonObject, onMended: () => void): string | Buffer {
  const field = Object.keys(body).find((name) => body[name] instanceof WrittenJson);
  const written = field && body[field];

  const json = JSON.stringify(field ? { ...body, [field]: undefined } : body);
  const mended = wellFormed(json);
  if (mended !== json) onMended();
  if (!(written instanceof WrittenJson)) return mended;

  const head = `${mended.slice(0, -1)},${JSON.stringify(field)}:`;
  return Buffer.concat([Buffer.from(head), ...written.pieces, Buffer.from("}")]);
}
