import { execFile } from "node:child_process";
import { join } from "node:path";
import { explainMissing, findProgram } from "../../e2e/support/find-program.ts";
import { startLlamaServer } from "../../e2e/support/llama-server.ts";
import { COMMAND } from "../../test/support/project.ts";
import { STATELESS, startGateway } from "../peers/gateways.ts";
import { printTable, progress } from "../support/figures.ts";
import { KEY, startRouter } from "../support/router.ts";

const STATE_PROBES = ["stored response", "state", "chained output", "delete"];

/**
 * Runs `callsign check` on each gateway, in front of one llama-server with a scripted model. That
 * engine's Responses route has faults of its own, which a gateway may merely pass on. So the gateways
 * that need such a route are also put in front of a sound one: a Callsign that stores nothing.
 */
export async function checkGateways(_, { peers, save }) {
  const program = findProgram("llama-server");
  if (!program) throw new Error(explainMissing("llama-server"));
  const llama = await startLlamaServer(program);
  const stateless = ["--profile", "llama.cpp", "--history-backend", "none"];
  const sound = await startRouter(["--upstream", llama.url, ...stateless], [], COMMAND, {});

  const routes = [
    { route: "Chat", engine: llama.url, protocol: "chat", names: ["LiteLLM", "ogx"] },
    {
      route: "sound Responses",
      engine: sound.origin,
      protocol: "responses",
      names: ["smg", "agentic-api"],
    },
    {
      route: "own Responses",
      engine: llama.url,
      protocol: "responses",
      names: ["smg", "agentic-api"],
    },
  ];
  const rows = [];

  for (const { route, names, ...setUp } of routes) {
    progress(`callsign check, on the ${route} route`);
    const probe = async ({ name, label = name, origin }, flags: string[]) => {
      const saving = save ? ["--save", join(save, `${route} ${label}`.replaceAll(" ", "-"))] : [];
      const { checks } = await runCheck(origin, [...flags, ...saving]);
      // To keep no state is a fault of this set-up, and not of the gateway.
      const unfair = STATELESS.includes(name) ? STATE_PROBES : [];
      rows.push([route, label, ...summarize(checks.filter((each) => !unfair.includes(each.name)))]);
    };
    await probe({ name: "No gateway", origin: setUp.engine }, [
      "--model",
      llama.model,
      "--protocol",
      setUp.protocol,
    ]);

    for (const name of ["Callsign", ...names.filter((each) => peers.includes(each))]) {
      const gateway = await startGateway(name, {
        ...setUp,
        models: [llama.model],
        isLlamaCpp: true,
      });
      const { model = llama.model } = gateway.select?.(llama.model) ?? {};
      await probe(gateway, ["--model", model]);
      await gateway.stop();
    }
  }
  await sound.stop();
  await llama.stop();

  printTable(
    ["Engine's route", "Gateway", "Probes passed, failed, not shown", "Faults", "Deviations"],
    rows,
  );
}

async function runCheck(origin: string, flags: string[]) {
  const args = [COMMAND, "check", origin, "--json", ...flags];
  // The exit code is 1 if there are faults, and the report has them.
  const report = await new Promise((resolve) => {
    const options = { env: { CALLSIGN_API_KEY: KEY }, maxBuffer: 2 ** 26 };
    execFile(process.execPath, args, options, (_, stdout) => resolve(stdout));
  }).then(JSON.parse);

  if (report.error) throw new Error(`${origin} could not be checked: ${report.error}`);
  return report;
}

function summarize(checks): string[] {
  const counts = ["passed", "failed", "not_shown"].map(
    (wanted) => checks.filter(({ result }) => result === wanted).length,
  );
  const findings = checks.flatMap((each) => each.findings);
  const rulesOf = (wanted: string) => {
    const rules = findings.filter(({ severity }) => severity === wanted).map(({ rule }) => rule);
    return (
      [...new Set(rules)]
        .sort()
        .map((rule) => `\`${rule}\``)
        .join(", ") || "None"
    );
  };
  return [counts.join(", "), rulesOf("fault"), rulesOf("deviation")];
}
