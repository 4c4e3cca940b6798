import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { parseSettings } from "../../src/config/parse-settings.ts";
import { formatPath } from "../../src/protocol/parse.ts";
import { startRouter } from "../../src/server/start-router.ts";
import { openStore } from "../../src/store/open.ts";
import { clientFor } from "./client.ts";
import { startEngine } from "./engine.ts";

/** A folder that lasts as long as the test. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "callsign-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * Runs the router in this process, on a real port and a real database, for one test. `settings`
 * are those of the YAML file. It returns a client that holds the first key.
 */
export async function startCallsign(settings = {}, { routerOptions } = {}) {
  const config = parseSettings({ port: 0, db: ":memory:", ...settings }, formatPath);
  const logs = [];
  const log = pino({ level: "debug" }, { write: (line) => logs.push(JSON.parse(line)) });
  const store = await openStore(config.db);
  const router = await startRouter(config, store, log, routerOptions);

  let stopping;
  function stop() {
    router.interrupt();
    stopping ??= router.close().then(() => store.close());
    return stopping;
  }
  onTestFinished(async () => {
    await stop();
    const crashes = logs.filter(({ msg }) => msg?.includes("internal error"));
    expect(crashes, "the router's internal errors").toEqual([]);
  });

  const client = clientFor(router.url, config.keys[0]?.key);
  return {
    ...client,
    url: router.url,
    logs,
    reload: (next) => router.reload(parseSettings(next, formatPath)),
    stop,
    /** Stops as a first signal does: running turns may end. */
    drain: () => router.close(),
    withKey: (key) => clientFor(router.url, key),

    /** How often each kind of repair has been counted. */
    async repairs() {
      const lines = (await client.get("/metrics")).matchAll(
        /^callsign_repairs.*kind="(\w+)"\} (\d+)/gm,
      );
      return Object.fromEntries([...lines].map(([, kind, count]) => [kind, Number(count)]));
    },
  };
}

/** An upstream's settings under which a reply reaches the client as its backend has read it. */
export const UNMENDED = { mend_calls: false, stream_arguments: true, accept_empty_reply: true };

/** The router in front of one mock engine, which is its upstream "mock". */
export async function startWithEngine(answers = [], { upstream, routerOptions, ...settings } = {}) {
  const engine = await startEngine(...answers);
  const upstreams = [{ name: "mock", urls: [engine.url], ...upstream }];
  return { engine, callsign: await startCallsign({ upstreams, ...settings }, { routerOptions }) };
}
