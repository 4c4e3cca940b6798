/**
 * Encodes GGUF version 3, the model file of llama.cpp: a header, typed metadata, a table of
 * tensors, then the tensors' numbers. It covers only the types that a scripted model needs.
 */

export interface Tensor {
  name: string;
  /** The fastest-changing dimension comes first: a matrix is `[columns, rows]`. */
  shape: number[];
  values: Float32Array;
}

/** A metadata value, encoded together with its type. Make one with `metadataValue`. */
type MetadataValue = Buffer;

const VERSION = 3;
const ALIGNMENT = 32;
const LENGTH_SIZE = 8;
const FLOAT32_TENSOR = 0;
const VALUE_TYPE = { uint32: 4, int32: 5, float32: 6, boolean: 7, string: 8, array: 9 };

export const metadataValue = {
  uint32: (value: number) => typed(VALUE_TYPE.uint32, uint32(value)),
  float32: (value: number) => typed(VALUE_TYPE.float32, float32(value)),
  boolean: (value: boolean) => typed(VALUE_TYPE.boolean, Buffer.of(Number(value))),
  string: (value: string) => typed(VALUE_TYPE.string, string(value)),
  int32Array: (values: number[]) => array(VALUE_TYPE.int32, values.length, int32s(values)),
  stringArray: (values: string[]) => array(VALUE_TYPE.string, values.length, strings(values)),
};

export function encodeGguf(metadata: Record<string, MetadataValue>, tensors: Tensor[]): Buffer {
  const entries = Object.entries(metadata);
  const header = [
    Buffer.from("GGUF"),
    uint32(VERSION),
    uint64(tensors.length),
    uint64(entries.length),
    ...entries.flatMap(([key, value]) => [string(key), value]),
  ];

  const blocks: Buffer[] = [];
  let offset = 0;
  for (const tensor of tensors) {
    const block = padded(Buffer.from(tensor.values.buffer));
    header.push(tableEntry(tensor, offset));
    blocks.push(block);
    offset += block.length;
  }

  return Buffer.concat([padded(Buffer.concat(header)), ...blocks]);
}

function tableEntry({ name, shape }: Tensor, offset: number): Buffer {
  return Buffer.concat([
    string(name),
    uint32(shape.length),
    ...shape.map(uint64),
    uint32(FLOAT32_TENSOR),
    uint64(offset),
  ]);
}

function padded(bytes: Buffer): Buffer {
  const size = Math.ceil(bytes.length / ALIGNMENT) * ALIGNMENT;
  return size === bytes.length ? bytes : Buffer.concat([bytes], size);
}

function typed(type: number, payload: Buffer): MetadataValue {
  return Buffer.concat([uint32(type), payload]);
}

function array(itemType: number, length: number, items: Buffer): MetadataValue {
  return typed(VALUE_TYPE.array, Buffer.concat([uint32(itemType), uint64(length), items]));
}

function string(text: string): Buffer {
  return strings([text]);
}

/** Each text follows its length. One buffer holds them all, as a vocabulary can have 200,000. */
function strings(texts: string[]): Buffer {
  const size = texts.reduce((sum, text) => sum + LENGTH_SIZE + Buffer.byteLength(text), 0);
  const bytes = Buffer.alloc(size);

  let offset = 0;
  for (const text of texts) {
    const length = bytes.write(text, offset + LENGTH_SIZE);
    bytes.writeUInt32LE(length, offset);
    offset += LENGTH_SIZE + length;
  }
  return bytes;
}

function uint32(value: number): Buffer {
  return Buffer.from(Uint32Array.of(value).buffer);
}

function int32s(values: number[]): Buffer {
  return Buffer.from(Int32Array.from(values).buffer);
}

function uint64(value: number): Buffer {
  return Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
}

function float32(value: number): Buffer {
  return Buffer.from(Float32Array.of(value).buffer);
}
