import type { JsonObject } from "../../../base/json.ts";
import { typeOf } from "../../../base/zod-schemas.ts";
import type { Effort } from "../../../protocol/efforts.ts";
import { type CreateRequest, unsupported } from "../../../protocol/request.ts";
import { systemText } from "./content.ts";
import { readHistory } from "./history.ts";
import type { MessagesBody } from "./schema.ts";
import { readTools, writtenTools } from "./tools.ts";
import { isBlank, writtenBlocks, writtenFields } from "./written.ts";

/**
 * Turns a Messages request into the request of an unstored turn. `written` is its body before it was
 * parsed, and `betas` is its `anthropic-beta` header.
 */
export function toTurn(
  body: MessagesBody,
  written: JsonObject,
  betas: string | undefined,
): CreateRequest {
  if (body.thread) throw unsupported("thread", "Send the whole history as 'messages'.");
  if (body.mcp_servers?.length) {
    throw unsupported(
      "mcp_servers",
      "Use an 'mcp' tool on /v1/responses, or run the tools yourself.",
    );
  }

  const { input, prefill, blocks } = readHistory(body.messages, writtenBlocks(written.messages));
  const instructions = systemText(body.system ?? []);
  const schema = (body.output_config?.format ?? body.output_format)?.schema;
  if (schema && prefill) {
    throw unsupported("output_config.format", "It cannot apply to a prefilled assistant message.");
  }

  return {
    model: body.model,
    instructions: instructions || undefined,
    input,
    prefill,
    store: false,
    stream: body.stream,
    ...readTools(body),

    text: schema && { format: { type: "json_schema", name: "answer", schema, strict: true } },
    reasoning: reasoningOf(body),
    max_output_tokens: body.max_tokens || undefined,
    prompt_cache_options: body.max_tokens === 0 ? { prewarm: true } : undefined,
    stopSequences: body.stop_sequences?.length ? body.stop_sequences : undefined,
    temperature: body.temperature,
    top_p: body.top_p,
    top_k: body.top_k,

    messagesFields: {
      betas,
      body: writtenFields(written),
      system: writtenBlocks(written.system).filter((block) => !isBlank(block)),
      instructions,
      tools: writtenTools(body, writtenBlocks(written.tools)),
      blocks,
    },
    keepsReasoning: keepsAllThinking(body),
    copiesSealedText: true,
    textContinuesLoop: true,
    lacksPhases: true,
  };
}

function reasoningOf({ thinking, output_config }: MessagesBody): CreateRequest["reasoning"] {
  // `between_tools` turns thinking off too. It only lets Anthropic's models write notes on progress.
  if (thinking?.type === "disabled" || thinking?.type === "between_tools") {
    return { effort: "none", summary: undefined };
  }

  const budget = thinking?.type === "enabled" ? thinking.budget_tokens : undefined;
  const effort = output_config?.effort ?? (budget ? effortFor(budget) : undefined);
  // Providers that hide their models' reasoning write a summary only when asked.
  const summary = thinking?.display === "summarized" ? "auto" : undefined;
  return (effort ?? summary) && { effort, summary };
}

function effortFor(budgetTokens: number): Effort {
  if (budgetTokens < 4096) return "low";
  return budgetTokens < 16_384 ? "medium" : "high";
}

/** Claude Code asks for this, so that a new message from the user leaves the prompt's prefix intact. */
function keepsAllThinking({ context_management }: MessagesBody): boolean {
  return (context_management?.edits ?? []).some(
    ({ type, keep }) => type.startsWith("clear_thinking_") && (typeOf(keep) ?? keep) === "all",
  );
}
