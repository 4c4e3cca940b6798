import { progress } from "../support/figures.ts";
import { GRPC_MODEL, modelFolder } from "../support/grpc-model.ts";
import { startRouter } from "../support/router.ts";
import { SCRIPTS } from "../support/scripts.ts";
import { startAgenticApi } from "./agentic-api.ts";
import { startLiteLlm } from "./litellm.ts";
import { startNginx } from "./nginx.ts";
import { startOgx } from "./ogx.ts";
import type { SetUp } from "./peer.ts";
import { startSmg } from "./smg.ts";

export const PEERS = {
  nginx: startNginx,
  smg: startSmg,
  "agentic-api": startAgenticApi,
  LiteLLM: startLiteLlm,
  ogx: startOgx,
};

/** These keep no state as they are set up here. */
export const STATELESS = ["nginx", "LiteLLM"];

function startCallsign({ engine, protocol, db }: SetUp, nodeFlags: string[]) {
  const flags = [
    ["--upstream", engine],
    protocol === "grpc" ? ["--tokenizer", modelFolder()] : ["--protocol", protocol],
    db ? ["--db", db] : [],
  ].flat();
  return startRouter(flags, nodeFlags);
}

const selectInPrompt = (script: string) => ({
  model: GRPC_MODEL,
  instructions: `Script ${script}.`,
});

/** Starts Callsign or a peer. Its `label` has a peer's version. */
export async function startGateway(name: string, given: SetUp, nodeFlags: string[] = []) {
  const setUp = { models: Object.keys(SCRIPTS), ...given };
  const gateway = await (PEERS[name] ?? startCallsign)(setUp, nodeFlags);
  progress(`${name} is process ${gateway.pid}`);

  return {
    name,
    label: gateway.version ? `${name} ${gateway.version}` : name,
    select: setUp.protocol === "grpc" ? selectInPrompt : undefined,
    ...gateway,
  };
}
