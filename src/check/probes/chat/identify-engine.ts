import type { ProbeReply } from "../endpoint.ts";
import { LIST_MODELS, modelsIn } from "../list-models.ts";
import { conclusive, inconclusive, type Verdict } from "../session.ts";
import type { ChatClient } from "./chat-client.ts";

/** Maps the `owned_by` value in an engine's list of models to the name of its profile. */
const OWNERS = new Map<unknown, string>([
  ["llamacpp", "llama.cpp"],
  ["vllm", "vllm"],
  ["sglang", "sglang"],
  ["organization_owner", "lmstudio"],
]);

export async function identifyEngine(client: ChatClient, greeting: ProbeReply): Promise<Verdict> {
  const { session, settings } = client;
  if (settings.profileName !== "default") return conclusive(`${settings.profileName}, by its host`);

  function found(name: string, evidence: string): Verdict {
    settings.setProfile(name, `Known by ${evidence}.`);
    return conclusive(`${name}, by ${evidence}`);
  }

  if (greeting.headers.server === "llama.cpp") return found("llama.cpp", "its Server header");
  if (greeting.text.includes('"fp_ollama"')) return found("ollama", "its system_fingerprint");

  const models = modelsIn(await session.send(LIST_MODELS));
  const name = OWNERS.get((models.find(({ id }) => id === session.model) ?? models[0])?.owned_by);
  return name ? found(name, "the owner of its model") : inconclusive("nothing gives it away");
}
