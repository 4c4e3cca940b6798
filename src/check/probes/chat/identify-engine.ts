import type { Answer } from "../endpoint.ts";
import { LIST_MODELS, modelsIn } from "../list-models.ts";
import { notShown, shown, type Verdict } from "../session.ts";
import type { ChatClient } from "./chat-client.ts";

/** The `owned_by` under which each engine lists its models. */
const OWNERS = new Map<unknown, string>([
  ["llamacpp", "llama.cpp"],
  ["vllm", "vllm"],
  ["sglang", "sglang"],
  ["organization_owner", "lmstudio"],
]);

export async function identifyEngine(client: ChatClient, greeting: Answer): Promise<Verdict> {
  const { session, settings } = client;
  if (settings.profileName !== "default") return shown(`${settings.profileName}, by its host`);

  function found(name: string, sign: string): Verdict {
    settings.name(name, `Known by ${sign}.`);
    return shown(`${name}, by ${sign}`);
  }

  if (greeting.headers.server === "llama.cpp") return found("llama.cpp", "its Server header");
  if (greeting.text.includes('"fp_ollama"')) return found("ollama", "its system_fingerprint");

  const models = modelsIn(await session.send(LIST_MODELS));
  const name = OWNERS.get((models.find(({ id }) => id === session.model) ?? models[0])?.owned_by);
  return name ? found(name, "the owner of its model") : notShown("nothing gives it away");
}
