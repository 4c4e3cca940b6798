import type { FastifyRequest } from "fastify";
import type { Retrieval } from "../../retrieval/retrieval.ts";
import type { TenantFileStore } from "../../turn/file-store.ts";
import type { Frontend, FrontendDependencies } from "../frontend.ts";
import { OPENAI_CONVENTIONS } from "../http/openai.ts";
import { addStoreFileRoutes } from "./store-file-routes.ts";
import { addStoreRoutes } from "./store-routes.ts";

/** Without this header, the SDKs' poll helpers sleep for 1 or 5 s between two looks at a file or a batch. */
const POLL_AFTER_MS = "100";

export interface VectorStoreDependencies extends Pick<FrontendDependencies, "gateway"> {
  retrieval: Retrieval;
  filesOf(request: FastifyRequest): TenantFileStore;
}

/** OpenAI's Vector Stores API. */
export function vectorStoresFrontend({
  store,
  gateway,
  retrieval,
}: FrontendDependencies): Frontend {
  const filesOf = ({ identity, memory }: FastifyRequest) =>
    store.files.forTenant(identity.tenant, memory);

  return {
    ...OPENAI_CONVENTIONS,
    addRoutes(api) {
      api.addHook("onRequest", (_, reply, done) => {
        reply.header("openai-poll-after-ms", POLL_AFTER_MS);
        done();
      });
      addStoreRoutes(api, { gateway, retrieval, filesOf });
      addStoreFileRoutes(api, { gateway, retrieval, filesOf });
    },
  };
}
