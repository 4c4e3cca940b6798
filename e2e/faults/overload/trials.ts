import { auditMemory } from "../audit-memory.ts";
import { auditProcesses } from "../mcp-servers.ts";
import { APIS, inEachApi } from "./bodies.ts";
import { LoadClient } from "./client.ts";
import { LOADS } from "./loads/all.ts";

const HEALTH_BOUND_MS = 1000;
const ONE_REQUEST_BOUND_MS = 250;

/** Runs one trial after another on the same database. A trial is one load, or several at once. */
export class Trials {
  #world;
  /** What each load's `prepare` has given. */
  #prepared = new Map();
  /** What the watcher has found in this trial, for each life of the router. */
  #findings = [];

  constructor(world) {
    this.#world = world;
  }

  async run(title, names) {
    const { router, watcher, ledger, mcp } = this.#world;
    const loads = names.map((name) => ({ name, ...LOADS[name] }));
    if (!router.current?.isAlive) await this.#beginLife();
    for (const load of loads) await this.#prepare(load);

    const start = performance.now();
    this.#findings = [];
    watcher.begin(router.current);
    const counts = await Promise.all(loads.map((load) => this.#runLoad(load)));
    this.#findings.push(await watcher.end());
    const seconds = Math.round((performance.now() - start) / 1000);

    if (router.current.isAlive) await auditMemory(router.current, ledger, `after ${title}`);
    await auditProcesses(mcp, ledger);

    const row = { ...combine(counts, (a, b) => a + b), ...this.#judgeFindings(title), seconds };
    this.#judgeRow(title, loads, row);
    for (const name of ["served", "shed", "refused"]) ledger.count(`overload ${name}`, row[name]);
    return row;
  }

  async #prepare(load) {
    if (!load.prepare || this.#prepared.has(load.name)) return;
    const client = new LoadClient(this.#world, load);
    this.#prepared.set(load.name, await load.prepare({ ...this.#world, client }));
    await client.hangUp();
  }

  async #runLoad(load) {
    const client = new LoadClient(this.#world, load);
    const restart = (whileDown) => this.#restart(whileDown);
    try {
      await load.run({ ...this.#world, client, restart }, this.#prepared.get(load.name));
    } catch (error) {
      this.#world.ledger.violated("reply", `${load.name} could not go on`, error.message);
    }
    await client.hangUp();
    return client.counts;
  }

  async #restart(whileDown) {
    const { router, watcher } = this.#world;
    this.#findings.push(await watcher.end());
    await router.current.kill();
    await whileDown?.();
    await this.#beginLife();
    watcher.begin(router.current);
  }

  /** A process's first turns load code and start SQLite's writer, which no load has caused. */
  async #beginLife() {
    const { router } = this.#world;
    await router.begin();
    await router.current.ready();
    const client = new LoadClient(this.#world, { name: "the first turns" });
    await client.together(APIS.length, inEachApi({ model: "quick" }));
    await client.store("responses", { model: "quick", input: "Hi" });
    await client.hangUp();
  }

  #judgeFindings(title) {
    const { ledger } = this.#world;
    for (const { failures, turns } of this.#findings) {
      ledger.count("turns of the second tenant", turns);
      for (const failure of failures) ledger.violated("starved", title, failure);
    }
    return combine(
      this.#findings.map(({ peaks }) => peaks),
      Math.max,
    );
  }

  #judgeRow(title, loads, row) {
    const { ledger, plan } = this.#world;
    if (row.shed > 0 && row.served === 0) ledger.violated("reply", `${title}: all was shed`, row);
    if (!plan.overload.isTimed) return;

    const isOneAtATime = loads.length === 1 && loads[0].isOneAtATime;
    if (isOneAtATime && row["second ms"] > ONE_REQUEST_BOUND_MS)
      ledger.violated("slow", `${title}: one request held up the second tenant`, row);
    if (row["health ms"] > HEALTH_BOUND_MS) ledger.violated("slow", `${title}: /health`, row);
  }
}

/** Merges objects of numbers, field by field. */
function combine(objects, merge) {
  const merged = {};
  for (const [name, value] of objects.flatMap(Object.entries)) {
    merged[name] = merge(merged[name] ?? 0, value);
  }
  return merged;
}
