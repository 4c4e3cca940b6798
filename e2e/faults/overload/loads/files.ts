import { eventually } from "../../waiting.ts";
import { many, requestOf } from "../bodies.ts";

const HOLD_MS = 5000;
const POLL_MS = 100;
const BOUNDARY = "overload";

/** Text of many different words, of which the first are the most frequent. */
function textOf(length) {
  let text = "";
  for (let at = 0; text.length < length; at++) text += `w${(at * 7919) % (1 + (at % 20_000))} `;
  return text;
}

function uploadOf(content) {
  const part = (fields) => `--${BOUNDARY}\r\nContent-Disposition: form-data; ${fields}\r\n\r\n`;
  const head = `${part('name="purpose"')}assistants\r\n${part('name="file"; filename="a.txt"')}`;
  const pieces = [head, content, `\r\n--${BOUNDARY}--\r\n`];
  return {
    path: "files",
    bytes: Buffer.concat(pieces.map((each) => Buffer.from(each))),
    headers: { "content-type": `multipart/form-data; boundary=${BOUNDARY}` },
  };
}

/** Makes a store of these files, and waits until all are indexed. */
async function buildStore(client, file_ids) {
  const path = `vector_stores/${await client.store("vector_stores", { file_ids })}`;
  let counts;
  const isIndexed = async () => {
    const { outcome, start } = await client.send({ path });
    if (outcome === "served") counts = JSON.parse(start).file_counts;
    return counts?.in_progress === 0;
  };
  await eventually(isIndexed, POLL_MS);
  if (counts?.completed === file_ids.length) return path;
  throw new Error(`Not every file was indexed: ${JSON.stringify(counts)}`);
}

async function uploadAll(client, count, content) {
  const ids = [];
  while (ids.length < count) ids.push(await client.storeBy(uploadOf(content)));
  return ids;
}

export const FILES = {
  "file-uploads": {
    async run({ client, size }) {
      const uploads = [uploadOf(Buffer.alloc(size.bytes(20e6)))];
      const whole = await client.together(24, uploads);
      await client.together(size.count(200), [uploadOf(Buffer.alloc(size.bytes(1e6)))], {
        holdsFor: size.ms(HOLD_MS),
      });

      const stored = whole.filter(({ outcome }) => outcome === "served");
      const remove = ({ start }) =>
        client.send({ method: "DELETE", path: `files/${JSON.parse(start).id}` });
      await Promise.all(stored.map(remove));
    },
  },

  "file-downloads": {
    prepare: ({ client, size }) => client.storeBy(uploadOf(Buffer.alloc(size.bytes(50e6), "a"))),
    run({ client, size }, id) {
      const downloads = [{ path: `files/${id}/content` }];
      return Promise.all([
        client.together(8, downloads),
        client.together(size.count(200), downloads, { holdsFor: size.ms(HOLD_MS) }),
      ]);
    },
  },

  indexing: {
    async prepare({ client, size }) {
      const large = await uploadAll(client, 2, textOf(size.bytes(1e6)));
      return [...large, ...(await uploadAll(client, size.count(100), textOf(2000)))];
    },
    run: async ({ client }, ids) =>
      client.send({ method: "DELETE", path: await buildStore(client, ids) }),
  },

  "file-searches": {
    prepare: async ({ client, size }) =>
      buildStore(client, await uploadAll(client, 2, textOf(size.bytes(1e6)))),
    run({ client, size }, store) {
      const query = many(16, (at) => `${at} ${textOf(400)}`);
      const filters = { type: "nin", key: "a", value: many(999, (at) => at) };
      const searches = [
        { query, filters, max_num_results: 50 },
        ...many(9, () => ({ query: "w1 w2" })),
      ];
      return client.together(
        size.count(200),
        searches.map((body) => requestOf(`${store}/search`, body)),
      );
    },
  },
};
