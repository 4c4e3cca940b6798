import type { CallFormat } from "./call-format.ts";
import { hermes } from "./hermes.ts";
import { llama3Json } from "./llama3-json.ts";
import { mistral } from "./mistral.ts";
import { qwen3Coder } from "./qwen3-coder.ts";

/** The first that matches is taken: Qwen3-Coder is a Qwen, and Hermes 3 a Llama. */
export const CALL_FORMATS = {
  qwen3_coder: qwen3Coder,
  hermes,
  mistral,
  llama3_json: llama3Json,
};

export const FAMILY_NAMES = Object.keys(CALL_FORMATS);

/** A model writes what its template shows it, whatever name it has been given. */
export function chooseCallFormat(names: string[], template: string): CallFormat | undefined {
  const formats = Object.values(CALL_FORMATS);
  const shown = formats.filter((format) => format.template.test(template));
  const isNamed = ({ models }: CallFormat) => names.some((name) => models.test(name));
  return shown.find(isNamed) ?? shown[0] ?? formats.find(isNamed);
}

/** Whether a name tells which family a model is of. */
export function namesFamily(name: string): boolean {
  return Object.values(CALL_FORMATS).some(({ models }) => models.test(name));
}
