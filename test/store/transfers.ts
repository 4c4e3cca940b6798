import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { exportCommand } from "../../src/cli/transfer.ts";
import { openStore } from "../../src/store/open.ts";
import { temporaryFolder } from "../support/callsign.ts";
import { commit, converse, message } from "./turns.ts";

const AWKWARD = 'NUL \0, half \ud83d, 日本語 👩‍👩‍👧, ends \n \r \u2028 \u0085, "quotes" \\';

export async function openFor(location) {
  const store = await openStore(location);
  onTestFinished(() => store.close());
  return store;
}

/** Adds two tenants' data: awkward text, private state, a hidden parent and a gap in `seq`. */
export async function fill(store) {
  const team = store.forTenant("team");
  await team.deleteResponse(await commit(team, { input: ["erased"] }));
  await converse(store.forTenant("other"), ["theirs"], { note: AWKWARD });

  const native = { origin: "mock", opaque: { signature: AWKWARD } };
  const root = await commit(team, {
    input: ["q1"],
    output: [{ ...message("a1", AWKWARD), native }],
  });
  const leaf = await commit(team, { previous_response_id: root, input: ["q2"] });
  await team.deleteResponse(root);

  const conversation = await converse(team, ["seed", "last"]);
  return { leaf, conversation, marked: await commit(team, { conversation }) };
}

/** Exports a database, and returns the file's path. */
export async function exported(location) {
  const file = join(temporaryFolder(), "backup.jsonl");
  await exportCommand(location, file);
  return file;
}

/** Takes what is written to standard error, for the rest of the test. */
export function watchStderr() {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  return {
    text: () => write.mock.calls.map(([text]) => text).join(""),
    onWrite: (listener) => write.mockImplementation(listener),
  };
}
