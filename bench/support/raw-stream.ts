import { connect } from "node:net";
import { HEADERS } from "./router.ts";

const SHARED_BUFFER = Buffer.alloc(64 * 1024);
const ROOM_BYTES = 128 * 1024;

export interface RawStream {
  /** From before the connection until the reply's last byte. */
  durationMs: number;
  /** The longest time between two reads. */
  pauseMs: number;
  /** The whole HTTP reply. `bodyOf` reads it. */
  bytes: Buffer;
}

/**
 * Posts on a new connection, and only copies the reply's bytes while it lasts. An HTTP client would
 * take a good part of a core from what is being measured. Gives nothing if the connection fails.
 */
export function readRawStream(url: URL, body: string): Promise<RawStream | undefined> {
  const startedAt = performance.now();
  let bytes = Buffer.allocUnsafe(ROOM_BYTES);
  let [length, pauseMs, lastAt] = [0, 0, 0];

  function callback(count: number): void {
    const now = performance.now();
    if (length > 0) pauseMs = Math.max(pauseMs, now - lastAt);
    lastAt = now;
    if (length + count > bytes.length) bytes = Buffer.concat([bytes], 2 * bytes.length);
    length += SHARED_BUFFER.copy(bytes, length, 0, count);
  }

  const { host, hostname, port, pathname } = url;
  const headers = {
    ...HEADERS,
    host,
    connection: "close",
    "content-length": Buffer.byteLength(body),
  };
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
  const socket = connect({ host: hostname, port, onread: { buffer: SHARED_BUFFER, callback } });
  socket.write(`POST ${pathname} HTTP/1.1\r\n${lines.join("")}\r\n${body}`);

  return new Promise((resolve) => {
    socket.on("error", () => resolve(undefined));
    socket.on("close", () =>
      resolve({ durationMs: lastAt - startedAt, pauseMs, bytes: bytes.subarray(0, length) }),
    );
  });
}

export const statusOf = ({ bytes }: RawStream) => Number(bytes.toString("latin1", 9, 12));

/** The body of a reply that came in chunks. */
export function bodyOf({ bytes }: RawStream): string {
  const chunks = [];
  let at = bytes.indexOf("\r\n\r\n") + 4;
  for (let end = bytes.indexOf("\r\n", at); end >= 0; end = bytes.indexOf("\r\n", at)) {
    const size = Number.parseInt(bytes.toString("latin1", at, end), 16);
    if (!size) break;
    chunks.push(bytes.subarray(end + 2, end + 2 + size));
    at = end + size + 4;
  }
  return Buffer.concat(chunks).toString();
}
