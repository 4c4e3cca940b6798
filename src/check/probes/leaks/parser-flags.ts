import type { ModelFamily } from "../../../formats/families/family.ts";
import type { Leak } from "./find-leak.ts";

interface EngineFlags {
  /** The name of the engine's profile. */
  profile: string;
  label: string;
  /** Says how to start the engine so that it parses the calls of a family. */
  calls(parsers: ModelFamily["engineParsers"]): string;
  /** The flag that decides which part of a reply is taken for reasoning. */
  reasoning: string;
}

const ENGINES: EngineFlags[] = [
  {
    profile: "vllm",
    label: "vLLM",
    calls: ({ vllm = "NAME" }) => `--enable-auto-tool-choice --tool-call-parser ${vllm}`,
    reasoning: "--reasoning-parser",
  },
  {
    profile: "sglang",
    label: "SGLang",
    // With `auto`, SGLang picks a parser by the model's chat template.
    calls: ({ sglang = "auto" }) => `--tool-call-parser ${sglang}`,
    reasoning: "--reasoning-parser",
  },
  {
    profile: "llama.cpp",
    label: "llama.cpp",
    // llama.cpp has no named parsers. It derives one from the chat template.
    calls: () => "--jinja, a chat template that shows such calls, and no --skip-chat-parsing",
    reasoning: "--reasoning-format",
  },
];

/**
 * Says which flags make an engine parse a family's calls. `profile` names the engine, and with
 * "default" the flags of all engines are listed.
 */
export function adviseFlags(profile: string, { family, place }: Partial<Leak>): string {
  const engines = ENGINES.filter((engine) => profile === "default" || profile === engine.profile);
  if (engines.length === 0) {
    return `No flag for this is known for ${profile}. Check that the model's chat template supports tools.`;
  }

  const starts = engines.map(
    ({ label, calls }) => `Start ${label} with ${calls(family?.engineParsers ?? {})}.`,
  );
  if (place !== "reasoning") return starts.join(" ");

  const flags = [...new Set(engines.map(({ reasoning }) => reasoning))].join(" or ");
  const cause = `The engine took the call for reasoning, so check first that ${flags} fits the model.`;
  return [cause, ...starts].join(" ");
}
