import type { JsonObject } from "../../base/json.ts";
import { asLongJson } from "../../base/long-json.ts";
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

/** Writes a body for an engine. `onRepaired` is called if half a character had to be replaced. */
export function serialize(body: JsonObject, onRepaired: () => void) {
  return stringify(body, (json) => {
    const repaired = wellFormed(json);
    if (repaired !== json) onRepaired();
    return repaired;
  });
}

/** A long body is written in time slices, and into a buffer, which is outside the heap. */
export function stringify(
  body: JsonObject,
  change = (json: string) => json,
): string | Buffer | Promise<string | Buffer> {
  const field = Object.keys(body).find((name) => body[name] instanceof SerializedJson);
  const written = field && body[field];
  const rest = field ? { ...body, [field]: undefined } : body;

  function withWritten(json: string | Buffer) {
    if (!(written instanceof SerializedJson)) return json;
    const head = [Buffer.from(json).subarray(0, -1), Buffer.from(`,${JSON.stringify(field)}:`)];
    return Buffer.concat([...head, ...written.pieces, Buffer.from("}")]);
  }
  const long = asLongJson(rest)?.toBuffers(change);
  return long?.then(Buffer.concat).then(withWritten) ?? withWritten(change(JSON.stringify(rest)));
}
