/** How an engine's protocol serializes a list of token ids. */
export type Notation = "json" | "protobuf";

/**
 * Token ids that are already serialized, so that a prompt is assembled by copying bytes.
 * Serializing every id again would be half of the cost of a turn with a long context.
 */
export interface SerializedIds {
  count: number;
  /** In JSON, each id is preceded by a comma. In protobuf, each id is a varint. */
  bytes: Uint8Array;
}

const TEXT_ENCODER = new TextEncoder();

export function writeIds(ids: number[], notation: Notation): SerializedIds {
  const bytes =
    notation === "json"
      ? TEXT_ENCODER.encode(["", ...ids].join(","))
      : Uint8Array.from(ids.flatMap(varint));
  return { count: ids.length, bytes };
}

/**
 * Concatenates lists of ids. The result is not allocated from `Buffer`'s shared pool, because
 * posting it to another thread would copy the whole pool.
 */
export function joinIds(runs: SerializedIds[]): SerializedIds {
  const bytes = Buffer.allocUnsafeSlow(runs.reduce((sum, run) => sum + run.bytes.length, 0));
  let [count, end] = [0, 0];
  for (const run of runs) {
    bytes.set(run.bytes, end);
    end += run.bytes.length;
    count += run.count;
  }
  return { count, bytes };
}

export function asJsonArray({ bytes }: SerializedIds): Uint8Array[] {
  return [TEXT_ENCODER.encode("["), bytes.subarray(1), TEXT_ENCODER.encode("]")];
}

/** Serializes a length-delimited protobuf field, which holds a message or a packed list. */
export function asProtobufField(number: number, content: Uint8Array): Buffer {
  const lengthDelimited = 2;
  const head = [...varint(number * 8 + lengthDelimited), ...varint(content.length)];
  return Buffer.concat([Uint8Array.from(head), content]);
}

function varint(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...varint(value >>> 7)];
}

export function readVarints({ bytes }: SerializedIds): number[] {
  const ids: number[] = [];
  let [id, shift] = [0, 0];
  for (const byte of bytes) {
    id |= (byte & 0x7f) << shift;
    shift += 7;
    if (byte >= 0x80) continue;
    ids.push(id);
    [id, shift] = [0, 0];
  }
  return ids;
}
