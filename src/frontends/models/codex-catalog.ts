import type { ListedModel } from "../../routing/model-table.ts";

/** Codex uses this in place of its own prompt for any model that the catalog lists. */
const BASE_INSTRUCTIONS = [
  "You are Codex, a coding agent that works in the user's workspace from a terminal.",
  "Keep working until the task is done, and ask only when you cannot go on without an answer.",
  "Read the relevant files, and any AGENTS.md that covers them, before you change anything.",
  "Edit files with the apply_patch tool, keep changes small and in the project's style, and leave",
  "alone changes that you did not make. Run the project's tests where you can.",
  "Never run a destructive command unless the user asked for it.",
  "End with a short account of what you did and what you could not check.",
].join(" ");

/** Describes a model for Codex's catalog. Codex requires every field except `context_window`. */
export function codexModel({ name, window }: ListedModel, priority: number) {
  return {
    slug: name,
    display_name: name,
    priority,
    context_window: window,
    visibility: "list",
    supported_in_api: true,
    supported_reasoning_levels: [],
    support_verbosity: false,
    shell_type: "unified_exec",
    apply_patch_tool_type: "freeform",
    experimental_supported_tools: [],
    truncation_policy: { mode: "tokens", limit: 10_000 },
    base_instructions: BASE_INSTRUCTIONS,
  };
}
