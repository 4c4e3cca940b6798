import type { HttpRequest, ProbeReply } from "./endpoint.ts";
import { LIST_MODELS, modelsIn } from "./list-models.ts";

/** Maps the `owned_by` value in an engine's list of models to the name of its profile. */
const OWNERS = new Map<unknown, string>([
  ["llamacpp", "llama.cpp"],
  ["vllm", "vllm"],
  ["sglang", "sglang"],
  ["organization_owner", "lmstudio"],
]);

/** Names the profile of the engine that gave a reply. It may list the engine's models to do so. */
export async function identifyEngine(
  reply: ProbeReply,
  model: string,
  sender: { send(request: HttpRequest): Promise<ProbeReply> },
): Promise<{ name: string; evidence: string } | undefined> {
  if (reply.headers.server === "llama.cpp")
    return { name: "llama.cpp", evidence: "its Server header" };
  if (reply.text.includes('"fp_ollama"'))
    return { name: "ollama", evidence: "its system_fingerprint" };

  const models = modelsIn(await sender.send(LIST_MODELS));
  const name = OWNERS.get((models.find(({ id }) => id === model) ?? models[0])?.owned_by);
  return name ? { name, evidence: "the owner of its model" } : undefined;
}
