/**
 * Reads one stream after another until its input closes, and then prints their longest pause. It is a
 * process of its own, so that the benchmark's work is not taken for a pause. It takes a URL and a body.
 */
import { readRawStream, statusOf } from "../support/raw-stream.ts";

const [url, body] = process.argv.slice(2);
let isWanted = true;
let longestMs = 0;

process.stdin.resume().on("end", () => {
  isWanted = false;
});
process.stdout.write("\n");

while (isWanted) {
  const stream = await readRawStream(new URL(url), body);
  if (!stream || statusOf(stream) !== 200) throw new Error("A stream has failed.");
  longestMs = Math.max(longestMs, stream.pauseMs);
}
process.stdout.write(String(longestMs));
