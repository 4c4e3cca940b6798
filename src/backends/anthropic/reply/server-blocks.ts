import { isJsonObject } from "../../../base/json.ts";
import { ANTHROPIC_BLOCK } from "../../../protocol/item-kinds.ts";
import type { OtherWriter, ReplyWriter } from "../../../turn/backend.ts";
import type { Block } from "./events.ts";

const TYPE = "web_search_call";

interface ServerBlocksOptions {
  reply: ReplyWriter;
  include: string[];
  isNativeClient: boolean;
}

interface RunningSearch {
  call: Block;
  writer: OtherWriter;
}

/**
 * Writes the blocks of the tools that Anthropic runs itself. A search becomes OpenAI's item for one,
 * except for a client that speaks Messages. Any other block is an item that holds it as it came.
 */
export class ServerBlocks {
  readonly #options: ServerBlocksOptions;
  readonly #searches = new Map<unknown, RunningSearch>();

  constructor(options: ServerBlocksOptions) {
    this.#options = options;
  }

  add(block: Block): void {
    const { reply, isNativeClient } = this.#options;
    const search = this.#searches.get(block.tool_use_id);

    if (search) {
      this.#searches.delete(block.tool_use_id);
      this.#close(search, block);
    } else if (block.type === "server_tool_use" && block.name === "web_search" && !isNativeClient) {
      const writer = reply.openOther({
        type: TYPE,
        status: "in_progress",
        action: actionOf(block),
      });
      writer.relay({ type: `response.${TYPE}.in_progress` });
      writer.relay({ type: `response.${TYPE}.searching` });
      this.#searches.set(block.id, { call: block, writer });
    } else {
      const item = { type: ANTHROPIC_BLOCK, status: "completed", block } as const;
      reply.openOther(item).close(item);
    }
  }

  /** A search that was called beside a client's tool is run only after that tool's result. */
  end(): void {
    for (const search of this.#searches.values()) this.#close(search, undefined);
  }

  #close({ call, writer }: RunningSearch, result: Block | undefined): void {
    const found = Array.isArray(result?.content) ? result.content.filter(isJsonObject) : undefined;
    const wantsSources = this.#options.include.includes("web_search_call.action.sources");
    const sources = wantsSources ? found?.map(({ url }) => ({ type: "url", url })) : undefined;

    writer.native.opaque = { blocks: result ? [call, result] : [call] };
    if (found) writer.relay({ type: `response.${TYPE}.completed` });
    const status = found ? "completed" : result ? "failed" : "searching";
    writer.close({ type: TYPE, status, action: { ...actionOf(call), sources } });
  }
}

function actionOf({ input }: Block) {
  return { type: "search", query: isJsonObject(input) ? String(input.query ?? "") : "" };
}
