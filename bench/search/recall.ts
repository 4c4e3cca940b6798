import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { explainMissing, findProgram } from "../../e2e/support/find-program.ts";
import { serveEmbeddingModel } from "../../e2e/support/llama-server.ts";
import { PROJECT } from "../../test/support/project.ts";
import { printTable, progress } from "../support/figures.ts";
import { startOn } from "./databases.ts";
import { rememberEmbeddings } from "./embedding-proxy.ts";
import { addTexts, chunksOf, RANKINGS, search } from "./vector-store.ts";

/** The corpus is this project's manual as of this commit, so that the questions keep their answers. */
const COMMIT = "2985499";

/** Each has a page, a passage there that answers it, and two wordings. They are model-labelled. */
const QUESTIONS = readFileSync(new URL("questions.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

const WORDINGS = ["literal", "paraphrased"];
const CHUNKINGS = {
  "800 tokens, 400 overlapping": undefined,
  "200 tokens, 50 overlapping": chunksOf(200, 50),
};

const onOneLine = (text: string) => text.replace(/\s+/g, " ");

function readCorpus() {
  const git = (...args: string[]) => execFileSync("git", args, { cwd: PROJECT, encoding: "utf8" });
  const names = git("ls-tree", "--name-only", `${COMMIT}:docs`).split("\n");
  return names
    .filter((name) => name.endsWith(".md"))
    .map((name) => ({ name, text: git("show", `${COMMIT}:docs/${name}`) }));
}

function need(name): string {
  const path = findProgram(name);
  if (!path) throw new Error(explainMissing(name));
  return path;
}

/** The share of the questions for which one of the five best chunks has the passage. */
async function recallOf(client, store: string, wording: string, ranking): Promise<string> {
  let found = 0;
  for (const { page, passage, [wording]: query } of QUESTIONS) {
    const results = await search(client, store, query, ranking);
    const answers = ({ filename, text }) => filename === page && onOneLine(text).includes(passage);
    if (results.some(answers)) found++;
  }
  return `${Math.round((100 * found) / QUESTIONS.length)}%`;
}

export async function measureRecall(engine, { databases, nodeFlags }) {
  const corpus = readCorpus();
  const server = await serveEmbeddingModel(need("llama-server"), need("embedding-model"));
  const embedder = await rememberEmbeddings(server);
  const rows = [];

  try {
    for (const database of databases) {
      const { client, stop } = await startOn(database, { engine, embedder, nodeFlags });
      for (const [chunking, strategy] of Object.entries(CHUNKINGS)) {
        progress(`Recall on ${database}, in chunks of ${chunking}`);
        const { id } = await client.vectorStores.create({});
        await addTexts(client, id, corpus, strategy);

        for (const wording of WORDINGS) {
          const row = [database, chunking, wording];
          for (const ranking of Object.values(RANKINGS))
            row.push(await recallOf(client, id, wording, ranking));
          rows.push(row);
        }
      }
      await stop();
    }
  } finally {
    embedder.stop();
    await server.stop();
  }
  printTable(["Recall at 5", "Chunks", "Questions", ...Object.keys(RANKINGS)], rows);
}
