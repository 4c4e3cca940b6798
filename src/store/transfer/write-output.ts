import { createWriteStream, realpathSync, rmSync, statSync } from "node:fs";
import { rename } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { mintId } from "../../protocol/ids.ts";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Writes a file atomically, readable only by its owner. The name `-` means standard output. */
export async function writeOutput(file: string, text: AsyncIterable<string>): Promise<void> {
  if (file === "-") return pipeline(text, process.stdout, { end: false });

  const existing = statSync(file, { throwIfNoEntry: false });
  if (existing?.isDirectory()) throw new Error("it is a folder. Name a file in it.");
  // Write straight to a pipe or a device, which a rename would replace with a file.
  if (existing && !existing.isFile()) return pipeline(text, createWriteStream(file));

  const target = existing ? realpathSync(file) : file;
  const temporary = `${target}.${mintId("part")}`;
  const discard = () => rmSync(temporary, { force: true });
  const stop = (signal: NodeJS.Signals) => {
    discard();
    process.kill(process.pid, signal);
  };

  for (const signal of STOP_SIGNALS) process.once(signal, stop);
  try {
    await pipeline(text, createWriteStream(temporary, { flags: "wx", mode: 0o600, flush: true }));
    await rename(temporary, target);
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, stop);
    discard();
  }
}
