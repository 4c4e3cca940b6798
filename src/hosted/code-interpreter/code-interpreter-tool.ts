import pLimit from "p-limit";
import * as z from "zod";
import type { JsonObject } from "../../base/json.ts";
import { parseFast } from "../../base/zod-schemas.ts";
import { ApiError } from "../../protocol/errors.ts";
import { mintId } from "../../protocol/ids.ts";
import type { HostedTool } from "../../turn/tools/hosted-tool.ts";
import { asText, type BoundTarget, boundTool, textParameter } from "../bound-tool.ts";
import { describeError } from "../mcp/call-result.ts";
import type { ServerDirectory } from "../mcp/client/server-directory.ts";
import type { McpSettings } from "../mcp/settings.ts";
import { wholeText } from "../mcp/tool-server.ts";
import {
  type CallOutcome,
  type CallRunner,
  failure,
  isIncluded,
  type SingleFunction,
} from "../single-function.ts";
import {
  fileNamesOf,
  findContainerFiles,
  type InterpreterBinding,
  loadFiles,
} from "./container.ts";

const NO_OUTPUT = "The code ran, and printed nothing.";

/** How many of a replayed item's outputs are read. */
const MAX_OUTPUTS = 100;

const statedOutput = z.discriminatedUnion("type", [
  z.object({ type: z.literal("logs"), logs: z.string() }),
  z.object({ type: z.literal("image"), url: z.string().startsWith("data:image/") }),
]);

const CODE_INTERPRETER: SingleFunction = {
  type: "code_interpreter",
  idPrefix: "ci",
  runningEvent: "interpreting",
  hasSideEffects: true,

  name: "python",
  description:
    "Runs Python code, and returns what it prints. Variables of earlier calls may be gone, so make each call a whole program.",
  parameters: textParameter("code"),

  argumentsOf: ({ code }) => (typeof code === "string" ? { code } : undefined),

  statedOutput({ outputs }) {
    if (!Array.isArray(outputs) || outputs.length === 0) return undefined;
    const stated = outputs
      .slice(0, MAX_OUTPUTS)
      .flatMap((each) => parseFast(statedOutput, each).data ?? []);
    return {
      result: stated.flatMap((each) => (each.type === "logs" ? each.logs : [])).join("\n"),
      media: stated.flatMap((each) =>
        each.type === "image" ? { type: "input_image", image_url: each.url, detail: "auto" } : [],
      ),
    };
  },
};

/** OpenAI's `code_interpreter`. Its container is the turn's session with the server. */
export function codeInterpreterTool(settings: McpSettings, servers: ServerDirectory): HostedTool {
  return boundTool(CODE_INTERPRETER, settings.code_interpreter, servers, codeRunner);
}

async function codeRunner(target: BoundTarget<InterpreterBinding>): Promise<CallRunner> {
  const { turn, call, binding } = target;
  const files = await findContainerFiles(target);
  const container_id = mintId("cntr");
  // A later call may use what an earlier one of the same reply has defined.
  const inOrder = pLimit(1);
  let fileArguments: JsonObject | undefined;

  async function runCode(code: string, signal: AbortSignal): Promise<CallOutcome> {
    const fieldsWith = (outputs: JsonObject[]) => ({
      code,
      outputs: isIncluded(turn, "code_interpreter_call.outputs") ? outputs : null,
    });
    const fail = (logs: string) => failure(logs, fieldsWith([{ type: "logs", logs }]));

    try {
      if (binding.files_argument && files.length > 0) {
        fileArguments ??= { [binding.files_argument]: await loadFiles(files, turn) };
      }
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return fail(
        `Error: The code was not run, because its files could not be read. ${error.message}`,
      );
    }

    const { content, error } = await call(code, signal, fileArguments);
    if (error) return fail(describeError(error));

    const logs = wholeText(content);
    const images = content.media.filter((part) => part.type === "input_image");
    const fields = fieldsWith([
      ...(logs === "" ? [] : [{ type: "logs", logs }]),
      ...images.map(({ image_url: url }) => ({ type: "image", url })),
    ]);
    return {
      status: "completed",
      fields,
      output: { result: logs || NO_OUTPUT, media: content.media },
    };
  }

  return {
    note:
      files.length > 0
        ? `These files are in its working directory: ${JSON.stringify(fileNamesOf(files))}`
        : undefined,

    start(given) {
      const code = asText(given.code);
      return {
        arguments: { code },
        fields: { code: "", container_id, outputs: null },
        events: [
          { type: "response.code_interpreter_call_code.delta", delta: code },
          { type: "response.code_interpreter_call_code.done", code },
        ],
        run: (signal) => inOrder(runCode, code, signal),
      };
    },
  };
}
