import { RelayedFiles } from "../../backends/chat/relayed-files.ts";
import type { Profile } from "../../backends/profile.ts";
import type { JsonObject } from "../../base/json.ts";
import type { Route } from "../../turn/failover.ts";
import { RequestFiles } from "../../turn/files/request-files.ts";
import type { FrontendDependencies } from "../frontend.ts";
import type { RequestContext } from "../http/request-context.ts";

/** Makes one attempt, by calling `post` with the body that this upstream is to get. */
type SendBody = <Result>(
  target: { route: Route; profile: Profile },
  post: (body: JsonObject) => Promise<Result>,
) => Promise<Result>;

/** Gives the files of a relayed request the form that the run would give them. All else stays as it is. */
export function fitRelayedFiles(
  body: JsonObject,
  { tenant, memory, controller }: RequestContext,
  { store, limits }: Pick<FrontendDependencies, "store" | "limits">,
): SendBody {
  const relayed = new RelayedFiles(body, limits);
  if (relayed.parts.size === 0) return (_target, post) => post(body);

  // Repairs are counted only for turns.
  const dependencies = {
    tenant,
    memory,
    limits,
    store: store.forTenant(tenant, memory),
    repaired() {},
  };
  const files = new RequestFiles(dependencies, {
    newParts: relayed.newParts,
    param: "messages",
    isRelayed: true,
  });

  return async ({ route, profile }, post) => {
    const fitter = route.capabilities.files;
    if (!fitter) return post(body);

    const fit = async () => {
      const replacements = await files.replacementsFor(
        [...relayed.parts.values()],
        fitter,
        controller.signal,
      );
      return { ...body, messages: relayed.messagesWith(replacements, profile) };
    };
    await files.checkNew(fitter);
    return post(await fit()).catch(async (error: unknown) => {
      const retry = await files.retryWithText(error, fit);
      if (!retry.prompt) throw retry.error;
      return post(retry.prompt);
    });
  };
}
