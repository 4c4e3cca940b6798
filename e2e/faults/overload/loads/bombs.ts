import { callItems, inEachApi, many, requestOf } from "../bodies.ts";

const isCompressed = true;

/** Arguments that are small in gzip, and take many times their size once they are parsed. */
function bombsAt({ bytes }) {
  const half = bytes(15e6);
  return {
    deep: `{"a":${"[".repeat(half)}${"]".repeat(half)}}`,
    unclosed: `{"a":${"[".repeat(2 * half)}`,
    dense: `{"a":[${"{},".repeat(bytes(3e6))}{}]}`,
    denseWithinLimits: `{"a":[${"{},".repeat(bytes(0.9e6))}{}]}`,
  };
}

function mcpItemsWith(given) {
  const call = { id: "mcpr_1", server_label: "json", name: "give", arguments: given };
  const answer = { type: "mcp_approval_response", approval_request_id: call.id, approve: false };
  return [[{ type: "mcp_call", ...call }], [{ type: "mcp_approval_request", ...call }, answer]];
}

/** Replaces the arguments of the two stored calls. */
async function plant(database, bomb) {
  const rows = await database.change(
    `update items set body = replace(body, 'BOMB', $1)
    where call_id = 'a' and body like '%BOMB%' returning seq`,
    JSON.stringify(bomb).slice(1, -1),
  );
  if (rows.length !== 2) throw new Error(`The bomb went into ${rows.length} rows.`);
}

export const BOMBS = {
  bombs: {
    passesLimits: true,
    isOneAtATime: true,
    async run({ client, size }) {
      const bombs = bombsAt(size);
      for (const pastCall of Object.values(bombs)) {
        for (const each of inEachApi({ model: "quick", pastCall }, { isCompressed }))
          await client.send(each);
      }
      for (const items of mcpItemsWith(bombs.deep)) {
        const body = {
          model: "quick",
          store: false,
          input: [{ role: "user", content: "Go" }, ...items],
        };
        await client.send(requestOf("responses", body, { isCompressed }));
      }
    },
  },

  "unlike-objects": {
    passesLimits: true,
    async run({ client, size }) {
      const rowOf = (nameOf) => (row) =>
        `${many(100, (at) => `{"${nameOf(row, at)}":`).join("")}0${"}".repeat(100)}`;
      for (const nameOf of [() => "34", (row, at) => `k${row}_${at}`]) {
        const extra = many(size.bytes(9000), rowOf(nameOf));
        const input = `[{"role":"user","content":"Go","extra":[${extra}]}]`;
        const bytes = Buffer.from(`{"model":"quick","store":false,"input":${input}}`);
        await client.together(size.count(4), [{ path: "responses", bytes }]);
      }
    },
  },

  "stored-bombs": {
    isOneAtATime: true,
    restarts: true,
    /** An earlier release stored such a call, so the harness writes it into the database itself. */
    async run({ client, size, restart, database }) {
      for (const bomb of [bombsAt(size).deep, bombsAt(size).dense]) {
        const conversation = await client.store("conversations", { items: callItems("BOMB") });
        const input = callItems("BOMB");
        const previous_response_id = await client.store("responses", { model: "quick", input });

        for (const whileDown of [() => plant(database, bomb), undefined]) {
          await restart(whileDown);
          for (const link of [{ conversation }, { previous_response_id }])
            await client.store("responses", { model: "quick", input: "Go on", ...link });
        }
      }
    },
  },
};
