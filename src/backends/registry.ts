import { anthropic } from "./anthropic/definition.ts";
import { chat } from "./chat/definition.ts";
import { gemini } from "./gemini/definition.ts";
import type { ProtocolDefinition } from "./protocol-definition.ts";
import { responses } from "./responses/definition.ts";
import * as tokens from "./tokens/definitions.ts";

/**
 * Every protocol, by the name that `protocol` takes in the configuration. To add a backend, write
 * its `ProtocolDefinition` and list it here. test/backends/contract.test.ts then asks for a mock
 * engine to run it against. An upstream that names no protocol gets the first that fits its URLs.
 */
export const PROTOCOLS = {
  chat,
  responses,
  anthropic,
  gemini,
  "sglang-grpc": tokens.sglangGrpc,
  "sglang-generate": tokens.sglangGenerate,
  "vllm-completions": tokens.vllmCompletions,
  "llamacpp-completion": tokens.llamacppCompletion,
} satisfies Record<string, ProtocolDefinition>;

export type Protocol = keyof typeof PROTOCOLS;

export const PROTOCOL_NAMES = Object.keys(PROTOCOLS).filter(
  (name): name is Protocol => name in PROTOCOLS,
);

export function findProtocol(name: unknown): ProtocolDefinition | undefined {
  const known = PROTOCOL_NAMES.find((each) => each === name);
  return known && PROTOCOLS[known];
}
