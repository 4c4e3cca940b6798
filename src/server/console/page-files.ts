import { readFile } from "node:fs/promises";
import type { FastifyReply } from "fastify";
import { PACKAGE_ROOT } from "../../base/package-root.ts";
import { ApiError, quote } from "../../protocol/errors.ts";

const FOLDER = new URL("dist/console/", PACKAGE_ROOT);

/** All that the build writes. No other name reaches the file system. */
const TYPES = new Map([
  ["index.html", "text/html; charset=utf-8"],
  ["console.js", "text/javascript; charset=utf-8"],
  ["console.css", "text/css; charset=utf-8"],
  ["icon.svg", "image/svg+xml"],
]);

export async function sendPageFile(reply: FastifyReply, name: string): Promise<FastifyReply> {
  const type = TYPES.get(name);
  if (!type) throw new ApiError("unknownRoute", `The console has no file ${quote(name)}.`);

  const content = await readFile(new URL(name, FOLDER)).catch(() => {
    throw new ApiError("unknownRoute", "The console has not been built. Run 'npm run build'.");
  });
  return reply.type(type).send(content);
}
