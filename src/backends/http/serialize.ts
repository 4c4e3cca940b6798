import type { JsonObject } from "../../protocol/json.ts";
import { wellFormed } from "../well-formed.ts";

const [COMMA, ZERO] = [0x2c, 0x30];
const MAX_DIGITS = 10;

/** A request's body as JSON. One of its fields may be a prompt, as a `Uint32Array`. */
export function serialize(body: JsonObject, onMended: () => void): string | Buffer {
  const prompt = Object.entries(body).find(([, value]) => value instanceof Uint32Array);
  const [field = "", ids] = prompt ?? [];

  const json = JSON.stringify(prompt ? { ...body, [field]: undefined } : body);
  const mended = wellFormed(json);
  if (mended !== json) onMended();
  if (!(ids instanceof Uint32Array)) return mended;

  const head = Buffer.from(`${mended.slice(0, -1)},${JSON.stringify(field)}:[`);
  return Buffer.concat([head, listDigits(ids), Buffer.from("]}")]);
}

/** By way of an array and `JSON.stringify`, this would be half of what a long turn costs. */
function listDigits(ids: Uint32Array): Buffer {
  const bytes = Buffer.allocUnsafe(ids.length * (MAX_DIGITS + 1));
  let at = bytes.length;

  for (let index = ids.length - 1; index >= 0; index--) {
    let rest = ids[index] ?? 0;
    do {
      const tens = (rest / 10) >>> 0;
      bytes[--at] = ZERO + rest - tens * 10;
      rest = tens;
    } while (rest > 0);
    bytes[--at] = COMMA;
  }
  return bytes.subarray(at + 1);
}
