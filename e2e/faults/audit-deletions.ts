import { lookUp } from "./look-up.ts";
import { inParallel, persistently } from "./waiting.ts";

/** The list that has to vanish with each kind of thing. */
const LISTS = { responses: "input_items", conversations: "items" };

const builtOn = (link) => `exists (select 1 from responses r where r.${link} = hidden.seq)`;
const hiddenRows = (table, condition) =>
  `select id from ${table} hidden where deleted = 1 and ${condition}`;

const KEPT = {
  "deleted parents kept": hiddenRows("responses", builtOn("parent")),
  "deleted bases kept": hiddenRows("responses", builtOn("base")),
  "deleted conversations kept": hiddenRows("conversations", builtOn("conversation")),
};

const UNERASED = [
  hiddenRows("responses", `not ${builtOn("parent")} and not ${builtOn("base")}`),
  hiddenRows("conversations", `not ${builtOn("conversation")}`),
  // A base is kept for its input alone.
  hiddenRows(
    "responses",
    `not ${builtOn("parent")} and exists
      (select 1 from items i where i.response = hidden.seq and i.role = 'output')`,
  ),
];

/** What was deleted has to stay gone, and what was built on it has to keep its whole context. */
export async function auditDeletions(world) {
  const { database, ledger, plan } = world;
  await inParallel(ledger.deletions, plan.agents, (deletion) => auditDeletion(world, deletion));
  await inParallel(ledger.heirs, plan.agents, (session) => auditHeir(ledger, session));

  for (const [name, query] of Object.entries(KEPT)) {
    ledger.count(name, (await database.rows(query)).length);
  }
  for (const query of UNERASED) {
    for (const row of await database.rows(query)) {
      ledger.violated("back", "a row that nothing needs is not erased", row);
    }
  }
}

/** What is still there is held to all that the other audits demand. */
async function auditDeletion(world, deletion) {
  const { ledger } = world;
  const { kind, path, isAcknowledged } = deletion;

  if (await lookUp(world, path)) {
    if (isAcknowledged) ledger.violated("back", "it is still there", deletion);
    return;
  }
  ledger.gone.add(path.split("/").at(-1));
  ledger.count(`${kind} found gone`);

  if (LISTS[kind] && (await lookUp(world, `${path}/${LISTS[kind]}`))) {
    ledger.violated("back", "its items are still listed", deletion);
  }
}

/** The turn itself shows whether the engine got the whole history. */
async function auditHeir(ledger, session) {
  const outcome = await persistently(() => session.advance({ calm: true, byId: true }));
  if (outcome === "completed") ledger.count("descendants continued");
  else ledger.violated("lost", "a descendant takes no turn", { outcome });
}
