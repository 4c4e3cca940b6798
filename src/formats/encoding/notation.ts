/** How a transport writes a list of ids. */
export type Notation = "json" | "protobuf";

/**
 * Token ids as they go on the wire, so that a prompt is put together by copying bytes. Writing
 * each id anew would be half of what a long turn costs.
 */
export interface WrittenIds {
  count: number;
  /** In JSON, each id after a comma. In protobuf, each as a varint. */
  bytes: Uint8Array;
}

const TEXT_ENCODER = new TextEncoder();

export function writeIds(ids: number[], notation: Notation): WrittenIds {
  const bytes =
    notation === "json"
      ? TEXT_ENCODER.encode(["", ...ids].join(","))
      : Uint8Array.from(ids.flatMap(varint));
  return { count: ids.length, bytes };
}

/** In memory of its own: a small `Buffer` would take its whole pool along to another thread. */
export function joinIds(runs: WrittenIds[]): WrittenIds {
  const bytes = Buffer.allocUnsafeSlow(runs.reduce((sum, run) => sum + run.bytes.length, 0));
  let [count, end] = [0, 0];
  for (const run of runs) {
    bytes.set(run.bytes, end);
    end += run.bytes.length;
    count += run.count;
  }
  return { count, bytes };
}

export function asJsonArray({ bytes }: WrittenIds): Uint8Array[] {
  return [TEXT_ENCODER.encode("["), bytes.subarray(1), TEXT_ENCODER.encode("]")];
}

/** A protobuf field that holds a message or a packed list. */
export function asProtobufField(number: number, content: Uint8Array): Buffer {
  const lengthDelimited = 2;
  const head = [...varint(number * 8 + lengthDelimited), ...varint(content.length)];
  return Buffer.concat([Uint8Array.from(head), content]);
}

function varint(value: number): number[] {
  return value < 0x80 ? [value] : [(value & 0x7f) | 0x80, ...varint(value >>> 7)];
}

export function readVarints({ bytes }: WrittenIds): number[] {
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
