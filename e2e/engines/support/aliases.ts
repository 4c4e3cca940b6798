/** Where each of the families' `aliases` comes from. */
export const ALIASES = {
  vllm: [
    ...["cohere_command3", "granite_toolcall_parser", "llama4_json", "qwen3_json", "qwen3_xml"],
    ...["step3p5", "step5"],
  ],
  sglang: ["granite_toolcall_parser", "nanbeige", "step3p5", "step5"],
  /** These are in neither registry: older releases of SGLang had them, or its router has. */
  elsewhere: [
    ...["deepseek", "deepseek31", "deepseek32", "glm45_moe", "glm47_moe", "glm4_moe", "kimik2"],
    ...["llama", "qwen25", "qwen_coder", "qwen_xml"],
  ],
};
