import { createReadStream } from "node:fs";
import { join } from "node:path";
import { expect, it, vi } from "vitest";
import { describeOnBoth } from "../../test/background/replicas.ts";
import { matches, read } from "../../test/support/coverage-page.ts";
import { startEngine } from "../../test/support/engine.ts";
import { lastPassages, librarian } from "../../test/support/file-search.ts";
import { PROJECT } from "../../test/support/project.ts";
import { serve } from "../support/built-command.ts";
import { describeWith } from "../support/programs.ts";
import { runIsolated } from "../support/run-isolated.ts";
import { MODEL, NO_TELEMETRY } from "./on-llama.ts";
import { pointedAt } from "./setups.ts";

vi.setConfig({ testTimeout: 120_000 });

const [PDF, DOCX] = ["handbook.pdf", "handbook.docx"];
const pathOf = (name) => join(PROJECT, "test/fixtures/documents", name);
const QUESTION = "Must every boat report?";

const namesIn = (list) => [...new Set(list.map(({ filename }) => filename))].sort();

/** An answer that quotes these files, and cites them, and no other. */
const answerFrom = (...names) => ({
  text: expect.stringMatching(/^(?!.*cite:).*every boat\s+must\s+report/s),
  found: names,
  cited: names,
});

async function serveLibrarian(db) {
  const engine = await startEngine(librarian);
  engine.list({ id: MODEL });
  return { engine, ...(await serve("--upstream", engine.url, "--db", db)) };
}

async function connect(name, baseURL) {
  const { default: OpenAI } = await import(name);
  return new OpenAI({ baseURL, apiKey: "unused", maxRetries: 0 });
}

/** Builds a store of the PDF and the DOCX, with both of the SDK's poll helpers. */
async function buildStore({ vectorStores }) {
  const { id } = await vectorStores.create({ name: "Harbour" });
  const pdf = await vectorStores.files.uploadAndPoll(id, createReadStream(pathOf(PDF)));
  const files = [createReadStream(pathOf(DOCX))];
  const batch = await vectorStores.fileBatches.uploadAndPoll(id, { files });
  expect([pdf.status, batch.file_counts.completed]).toEqual(["completed", 1]);
  return { id, pdfId: pdf.id };
}

describeOnBoth("a cited answer from a PDF and a DOCX", (freshDatabase) => {
  describeWith(["clients"], "in Node", () => {
    it.each(["openai-6", "openai-7"])("with %s, until a file is deleted", async (name) => {
      const client = await connect(name, (await serveLibrarian(await freshDatabase())).baseURL);
      const { id, pdfId } = await buildStore(client);
      const other = await client.vectorStores.create({});
      await client.vectorStores.files.createAndPoll(other.id, { file_id: pdfId });

      const request = {
        model: MODEL,
        input: QUESTION,
        tools: [{ type: "file_search", vector_store_ids: [id, other.id] }],
        include: ["file_search_call.results"],
      };
      const summaryOf = ({ output: [{ results }, { content }] }) => ({
        text: content[0].text,
        found: namesIn(results),
        cited: namesIn(content[0].annotations),
      });
      const search = async (store) =>
        namesIn((await client.vectorStores.search(store, { query: QUESTION })).data);
      const ask = async () => [
        summaryOf(await client.responses.create(request)),
        summaryOf(await client.responses.stream(request).finalResponse()),
        await search(id),
        await search(other.id),
      ];

      expect(await ask()).toEqual([
        answerFrom(DOCX, PDF),
        answerFrom(DOCX, PDF),
        [DOCX, PDF],
        [PDF],
      ]);
      await client.files.delete(pdfId);
      expect(await ask()).toEqual([answerFrom(DOCX), answerFrom(DOCX), [DOCX], []]);
    });

    it("with the Agents SDK, whose replayed history keeps the passages", async () => {
      const { Agent, OpenAIProvider, Runner, fileSearchTool, user } = await import(
        "@openai/agents"
      );
      const { baseURL, engine } = await serveLibrarian(await freshDatabase());
      const openAIClient = await connect("openai-7", baseURL);
      const { id, pdfId } = await buildStore(openAIClient);
      const modelProvider = new OpenAIProvider({ openAIClient });
      const runner = new Runner({ modelProvider, model: MODEL, tracingDisabled: true });

      async function ask(input, { stream, store }) {
        const tools = [fileSearchTool(id)];
        const agent = new Agent({ name: "Librarian", tools, modelSettings: { store } });
        const result = await runner.run(agent, input, { stream });
        if (stream) for await (const _ of result);
        const { annotations } = result.output.at(-1).content[0].providerData;
        const found = namesIn(lastPassages(engine.lastBody));
        return { result, answer: { text: result.finalOutput, found, cited: namesIn(annotations) } };
      }

      for (const options of [
        { stream: false, store: true },
        { stream: true, store: false },
      ]) {
        const { result, answer } = await ask(QUESTION, options);
        expect(answer).toEqual(answerFrom(DOCX, PDF));
        const shown = engine.lastBody.messages;
        await ask([...result.history, user("Berth")], options);
        expect(engine.lastBody.messages.slice(0, shown.length)).toEqual(shown);
      }
      await openAIClient.files.delete(pdfId);
      expect((await ask(QUESTION, {})).answer).toEqual(answerFrom(DOCX));
    });
  });

  describeWith(["python-clients"], "in Python", (paths) => {
    it("with openai and the Agents SDK, until a file is deleted", async () => {
      const { baseURL } = await serveLibrarian(await freshDatabase());
      const script = join(PROJECT, "e2e/clients/python/with_file_search.py");
      const run = await runIsolated(
        [paths["python-clients"], script, QUESTION, pathOf(PDF), pathOf(DOCX)],
        {
          env: { ...NO_TELEMETRY, OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: "unused" },
        },
      );

      expect(run.code, run.stderr).toBe(0);
      expect(JSON.parse(run.stdout)).toEqual({
        completed: 2,
        before: [answerFrom(DOCX, PDF), answerFrom(DOCX, PDF)],
        after: [answerFrom(DOCX), answerFrom(DOCX)],
      });
    });
  });
});

it("the manual's example of a file search runs", async () => {
  const { baseURL } = await serveLibrarian(":memory:");
  const [code] = matches(read("docs/hosted-tools.md"), /```js\n(.*?)```/gs);
  const script = pointedAt(baseURL, code);
  const { stdout, stderr } = await runIsolated(
    [process.execPath, "--input-type=module", "-e", script],
    {
      cwd: pathOf(""),
    },
  );
  expect(stdout, stderr).toMatch(/file_citation.*handbook\.pdf/s);
});
