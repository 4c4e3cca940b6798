import { isJsonObject, type JsonObject } from "../../base/json.ts";
import type { MediaPart } from "../../protocol/content.ts";
import type { OtherItem } from "../../protocol/items.ts";
import { unsupported } from "../../protocol/request.ts";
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
  type SingleFunction,
} from "../single-function.ts";

const GENERATED = "The image was generated, and the user has it. Do not repeat it or link to it.";

/** The tool's options that are passed on, if the MCP tool has an argument of the same name. */
const OPTIONS = ["size", "quality", "background", "output_format", "output_compression"];

/** How the base64 of each format begins. Any other image is taken for a PNG. */
const FORMATS = [
  ["/9j/", "jpeg"],
  ["UklGR", "webp"],
  ["R0lGOD", "gif"],
] as const;

function formatOf(base64: string): string {
  return FORMATS.find(([start]) => base64.startsWith(start))?.[1] ?? "png";
}

const IMAGE_GENERATION: SingleFunction = {
  type: "image_generation",
  idPrefix: "ig",
  runningEvent: "generating",
  // An image costs money, so an SDK must not have it made again by repeating a request.
  hasSideEffects: true,

  name: "image_generation",
  description: "Generates a new image from a detailed description, and shows it to the user.",
  parameters: textParameter("prompt"),

  argumentsOf: ({ revised_prompt }) => ({
    prompt: typeof revised_prompt === "string" ? revised_prompt : "",
  }),

  statedOutput(item) {
    const media = imageIn(item);
    return media && { result: GENERATED, media };
  },
  mediaIn: imageIn,
};

function imageIn({ result }: OtherItem): MediaPart[] | undefined {
  if (typeof result !== "string" || result === "") return undefined;
  const image_url = `data:image/${formatOf(result)};base64,${result}`;
  return [{ type: "input_image", image_url, detail: "auto" }];
}

/** OpenAI's `image_generation`. */
export function imageGenerationTool(settings: McpSettings, servers: ServerDirectory): HostedTool {
  return boundTool(IMAGE_GENERATION, settings.image_generation, servers, imageRunner);
}

function imageRunner({ tool, param, call, schema }: BoundTarget): CallRunner {
  const cannotEdit =
    "The MCP tool that makes images here is given only a prompt, so it cannot edit one.";
  if (tool.action === "edit") throw unsupported(`${param}.action`, cannotEdit);
  if (tool.input_image_mask) throw unsupported(`${param}.input_image_mask`, cannotEdit);
  const chosen = OPTIONS.filter((name) => (tool[name] ?? "auto") !== "auto");

  async function takenOptions(signal: AbortSignal): Promise<JsonObject> {
    const properties = chosen.length > 0 && (await schema(signal))?.properties;
    const taken = chosen.filter((name) => isJsonObject(properties) && name in properties);
    return Object.fromEntries(taken.map((name) => [name, tool[name]]));
  }

  async function generate(prompt: string, signal: AbortSignal): Promise<CallOutcome> {
    const { content, error } = await call(prompt, signal, await takenOptions(signal));
    if (error) return failure(describeError(error));

    const url = content.media.find((part) => part.type === "input_image")?.image_url;
    if (!url) return failure(`Error: The tool returned no image. ${wholeText(content)}`);
    const result = url.slice(url.indexOf(",") + 1);
    const fields = { result, output_format: formatOf(result), revised_prompt: prompt };
    // A replay takes the image from the item, so that it is not stored twice.
    return { status: "completed", fields, output: { result: GENERATED } };
  }

  return {
    start(given) {
      const prompt = asText(given.prompt);
      return {
        fields: { result: null },
        arguments: { prompt },
        run: (signal) => generate(prompt, signal),
      };
    },
  };
}
