import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished, vi } from "vitest";
import { eventually } from "../test/store/replicas.ts";
import { temporaryFolder } from "../test/support/callsign.ts";
import { callReply, finish, fragment, say, textReply, think } from "../test/support/chat-frames.ts";
import { clientFor } from "../test/support/client.ts";
import { held, startEngine, status } from "../test/support/engine.ts";
import { callsOf, output, WEATHER } from "../test/support/items.ts";
import { COMMAND } from "../test/support/project.ts";
import { sees, signIn, useBrowser } from "./support/browser.ts";
import { serve } from "./support/built-command.ts";
import { startLlamaServer } from "./support/llama-server.ts";
import { describeWith } from "./support/programs.ts";
import { ANSWER } from "./support/scripted-model/chatml-weather.ts";

const run = promisify(execFile);
const KEYS = [
  { key: "team-key", tenant: "team" },
  { key: "other-key", tenant: "other" },
  { key: "admin-key", tenant: "ops", admin: true },
];
const TEAM = { key: "team-key" };
const ASK = { input: "Weather in Paris?", tools: [WEATHER] };

vi.setConfig({ testTimeout: 120_000 });

async function serveOn(url, settings) {
  const file = join(temporaryFolder(), "callsign.yaml");
  const upstreams = [{ name: "local", urls: [url], models: ["test-model"] }];
  writeFileSync(
    file,
    JSON.stringify({ keys: KEYS, upstreams, traces: { capture: "problems" }, ...settings }),
  );
  const server = await serve("--config", file);
  return { ...server, team: clientFor(server.origin, TEAM.key) };
}

async function serveMock(answers, settings) {
  const engine = await startEngine(...answers);
  return { engine, ...(await serveOn(engine.url, settings)) };
}

async function search(page, text) {
  await page.getByLabel("Find by id").fill(text);
  await page.keyboard.press("Enter");
}

/** The playground fills in the first model that the server lists. */
const modelChosen = (page) =>
  eventually(async () => expect(await page.locator("input[list]").inputValue()).toBe("test-model"));

const follow = (page, name) => page.getByRole("link", { name }).first().click();

describeWith(["chromium", "clients", "llama-server"], "the console", (paths) => {
  const openConsole = useBrowser(paths.chromium);

  it("runs a whole tool loop on a real engine by keyboard, and then shows it", async () => {
    const llama = await startLlamaServer(paths["llama-server"]);
    onTestFinished(() => llama.stop());
    const { origin, team } = await serveOn(llama.url);
    const page = await openConsole(origin, TEAM);
    await sees(page, "No responses yet");

    await page.getByRole("link", { name: "Playground", exact: true }).press("Enter");
    await modelChosen(page);
    await page.getByLabel("Message").press("Control+Enter");

    await page.locator(".half textarea:focus").waitFor();
    await page.keyboard.type("21 degrees");
    await page.keyboard.press("Control+Enter");
    await sees(page, ANSWER);
    await page.getByLabel("Message").waitFor();

    const [last, first] = (await team.get("/console/api/responses")).rows;
    const [{ call_id }] = callsOf(await team.get(`/v1/responses/${first.id}`));
    expect((await team.get(`/v1/responses/${last.id}/input_items`)).data).toMatchObject([
      { call_id, output: "21 degrees" },
    ]);

    await follow(page, "Responses");
    await follow(page, last.id.slice(-8));
    const halves = page.locator(".call .half");
    await sees(halves.nth(0), call_id);
    await sees(halves.nth(1), "21 degrees");
    await sees(page, /first token in \d/);
  });

  it("shows a tenant only its own, and the workers only to an admin", async () => {
    const { origin, team, engine } = await serveMock([callReply("Paris")]);
    const conversation = await team.post("/v1/conversations", {});
    const response = await team.create({ ...ASK, conversation: conversation.id });
    const [{ call_id }] = callsOf(response);

    const page = await openConsole(origin, { key: "wrong-key" });
    await sees(page, "does not know that key");
    await signIn(page, "team-key");
    await search(page, `400 No tool output found for function call ${call_id}.`);
    await sees(page.locator(".marked"), "unanswered");
    await follow(page, "In a conversation");
    await sees(page.getByRole("heading"), conversation.id);
    await sees(page, ASK.input);

    await page.getByRole("button", { name: "Sign out" }).click();
    await signIn(page, "other-key");
    await sees(page.getByRole("alert"), "not found");
    await page.goto(`${origin}/console/#/responses/${response.id}`);
    await sees(page.getByRole("alert"), response.id);
    await search(page, call_id);
    await sees(page, "Nothing has this id");
    for (const [view, text] of [
      ["Responses", "No responses yet"],
      ["Conversations", "No conversations yet"],
      ["Workers", "need a key with 'admin: true'"],
    ]) {
      await follow(page, view);
      await sees(page, text);
    }

    await page.getByRole("button", { name: "Sign out" }).click();
    await signIn(page, "admin-key");
    await sees(page.getByRole("region", { name: engine.url }), "0 requests running");
    await page.getByRole("img", { name: /Requests a minute.*peak 2/ }).waitFor();
  });

  it("explains a repair, and hands out a trace that callsign check reads", async () => {
    const unnumbered = fragment({ id: "a", name: "get_weather", args: "{}" });
    const { origin, team } = await serveMock([
      [think("Let me look."), unnumbered, ...finish("tool_calls")],
    ]);
    const { response } = await team.stream(ASK);
    await eventually(() => team.get(`/console/api/traces/${response.id}`));

    const page = await openConsole(origin, TEAM);
    await follow(page, response.id.slice(-8));
    await sees(page, "A call's fragments had no index");
    expect(await page.getByText("Let me look.").count()).toBe(0);
    await page.getByText("12 characters").press("Enter");
    await sees(page, "Let me look.");

    const downloading = page.waitForEvent("download");
    await page.getByRole("button", { name: "Download trace" }).click();
    const file = await (await downloading).path();
    await expect(run(process.execPath, [COMMAND, "check", file])).rejects.toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/^FAULT +upstream.*^ok +callsign.*^FAULT chat-call-index/ms),
    });

    await follow(page, "Open trace");
    await sees(page, '"tool_calls"');
    await sees(page, "response.function_call_arguments.done");
  });

  it("pages and filters, and says so when the server has gone", async () => {
    const { origin, team, engine, stop } = await serveMock([[say("Sun")]]);
    await team.stream({ input: "The one that failed" });
    engine.answer(textReply());
    for (let at = 0; at < 25; at++) await team.create({ input: `Question ${at}` });

    const page = await openConsole(origin, TEAM);
    await sees(page, "Question 24");
    await follow(page, "Older");
    await sees(page, "The one that failed");
    await page.getByLabel("Status").selectOption("cancelled");
    await sees(page, "Nothing matches");
    await page.getByLabel("Status").selectOption("failed");
    await sees(page, "The one that failed");
    expect(await page.locator("tbody tr").count()).toBe(1);

    await stop("SIGKILL");
    await page.getByRole("button", { name: "Refresh" }).click();
    await sees(page.getByRole("alert"), "Callsign does not answer");
  });

  it("shows markup as text, on a narrow dark screen that it fits", async () => {
    const markup = `<img src=x onerror=alert(1)><b>${"wide".repeat(80)}</b>`;
    const { origin, team } = await serveMock([callReply(markup), textReply(markup)]);
    const first = await team.create({ ...ASK, input: markup, instructions: markup });
    const answer = output(callsOf(first)[0].call_id, markup);
    const { id } = await team.create({ previous_response_id: first.id, input: [answer] });

    const page = await openConsole(origin, {
      ...TEAM,
      colorScheme: "dark",
      viewport: { width: 360, height: 700 },
    });
    for (const place of ["responses", `responses/${id}`]) {
      await sees(page, "Sign out");
      await page.goto(`${origin}/console/#/${place}`);
      await sees(page.locator(place === "responses" ? "table" : ".timeline"), "<img src=x");
      expect(await page.locator("main img, main b").count()).toBe(0);
      expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
    }
    expect(await page.evaluate("getComputedStyle(document.documentElement).backgroundColor")).toBe(
      "rgb(15, 18, 24)",
    );
    const { headers } = await fetch(`${origin}/console/`);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'(?!.*unsafe)/);
  });

  it("streams in the playground, stops, shows a refusal, and copies a curl that works", async () => {
    const { origin, engine } = await serveMock([held([say("So far")])], { store_responses: false });
    const text = `It's "$HOME" and \`date\` \\ !`;
    const page = await openConsole(origin, TEAM);
    await follow(page, /^Playground/);
    await modelChosen(page);
    await page.getByLabel("Message").fill(text);
    const press = (name) => page.getByRole("button", { name, exact: true }).click();

    await press("Send");
    await sees(page, "So far");
    await press("Stop");
    await sees(page, "cancelled");

    engine.answer(status(400, { error: { message: "Not today." } }));
    await press("Send");
    await sees(page.getByRole("alert"), "Not today.");

    engine.answer(textReply("First."), textReply());
    await press("Send");
    await sees(page, "completed");
    await page.getByLabel("Message").fill("And then?");
    await press("Copy as curl");
    await sees(page, "Copied.");

    const command = await page.evaluate("navigator.clipboard.readText()");
    const { stdout } = await run("sh", ["-c", command], {
      env: { PATH: process.env.PATH, CALLSIGN_API_KEY: TEAM.key },
    });
    expect(command).not.toContain(TEAM.key);
    expect(stdout).toContain("response.completed");
    expect(engine.lastBody.messages.map(({ content }) => content)).toEqual([
      text,
      "First.",
      "And then?",
    ]);
  });
});
