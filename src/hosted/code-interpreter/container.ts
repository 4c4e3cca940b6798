import * as z from "zod";
import type { JsonObject } from "../../base/json.ts";
import { listOf, optional } from "../../base/zod-schemas.ts";
import { ApiError, notFound } from "../../protocol/errors.ts";
import type { FileObject } from "../../protocol/files.ts";
import { clientId } from "../../protocol/items.ts";
import { parseOrRefuse } from "../../protocol/parse.ts";
import { unsupported } from "../../protocol/request.ts";
import type { HostedTurn } from "../../turn/tools/hosted-tool.ts";
import type { BoundTarget } from "../bound-tool.ts";
import { checkCount } from "../mcp/limits.ts";
import type { McpSettings } from "../mcp/settings.ts";

export type InterpreterBinding = NonNullable<McpSettings["code_interpreter"]>;

/** OpenAI's limit. */
const MAX_FILES = 50;
/** All the files go into one message, which is written in one step. */
const MAX_FILE_BYTES = 8 * 1024 * 1024;

const declaration = z.object({
  container: optional(
    z.object({
      type: z.literal("auto"),
      file_ids: optional(listOf(clientId)),
      network_policy: z.unknown().optional(),
    }),
  ),
});

/** Checks a tool's `container`, and finds its files. It throws for what a bound tool cannot honour. */
export async function findContainerFiles({
  tool,
  param,
  turn,
  binding,
}: BoundTarget<InterpreterBinding>): Promise<FileObject[]> {
  const path = `${param}.container`;
  if (typeof tool.container === "string") {
    const way = `No container outlives its response here. Send {"type": "auto"}.`;
    throw unsupported(path, way);
  }

  const { file_ids = [], network_policy } = parseOrRefuse(declaration, tool, param).container ?? {};
  if (network_policy) {
    const way = "The code runs on an MCP server, whose network only its operator controls.";
    throw unsupported(`${path}.network_policy`, way);
  }
  if (file_ids.length > 0 && !binding.files_argument) {
    const way =
      "The server that runs the code is given no files, unless its operator sets " +
      "'mcp.code_interpreter.files_argument'. Send the file as an 'input_file' instead.";
    throw unsupported(`${path}.file_ids`, way);
  }
  checkCount(file_ids.length, MAX_FILES, "files", `${path}.file_ids`);
  return findFiles(new Set(file_ids), turn, `${path}.file_ids`);
}

async function findFiles(ids: Set<string>, { store }: HostedTurn, param: string) {
  const files: FileObject[] = [];
  for (const id of ids) {
    const file = await store.findFile(id);
    if (!file) throw notFound("File", id, param);
    files.push(file);
  }

  const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
  if (bytes <= MAX_FILE_BYTES) return files;
  const message = `The container's files take ${bytes} bytes, and the limit is ${MAX_FILE_BYTES}. Send less.`;
  throw new ApiError("limitExceeded", message, { param });
}

/** The name under which the server gets a file. It holds no folder, and differs from the others. */
export function fileNamesOf(files: FileObject[]): string[] {
  const names = files.map(({ filename }) => filename.replace(/[/\\\p{Cc}]|^\.+$/gu, "_"));
  return names.map((name, at) => (names.indexOf(name) === at ? name : `${files[at]?.id}-${name}`));
}

/** The value of the tool's `files_argument`. */
export async function loadFiles(files: FileObject[], { store, memory }: HostedTurn) {
  const names = fileNamesOf(files);
  const loaded: JsonObject[] = [];
  for (const [at, { id, bytes }] of files.entries()) {
    const found = await store.loadFile(id, MAX_FILE_BYTES);
    if (!found) throw notFound("File", id);
    // The file is held as base64, and once more in the message that carries it.
    await memory.reserve(3 * bytes);
    loaded.push({ name: names[at], data: found.bytes.toString("base64") });
  }
  return loaded;
}
