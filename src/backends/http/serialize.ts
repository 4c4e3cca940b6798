import type { JsonObject } from "../../base/json.ts";
import { wellFormed } from "../../base/well-formed.ts";

/**
 * A value that is already serialized as JSON, in pieces. A body may have one, as a top-level field.
 */
export class SerializedJson {
  readonly pieces: Uint8Array[];

  constructor(pieces: Uint8Array[]) {
    this.pieces = pieces;
  }
}

export function serialize(body: JsonObject, onRepaired: () => void): string | Buffer {
  const field = Object.keys(body).find((name) => body[name] instanceof SerializedJson);
  const written = field && body[field];

  const json = JSON.stringify(field ? { ...body, [field]: undefined } : body);
  const repaired = wellFormed(json);
  if (repaired !== json) onRepaired();
  if (!(written instanceof SerializedJson)) return repaired;

  const head = `${repaired.slice(0, -1)},${JSON.stringify(field)}:`;
  return Buffer.concat([Buffer.from(head), ...written.pieces, Buffer.from("}")]);
}
