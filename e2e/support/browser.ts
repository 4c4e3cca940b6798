import { afterAll, beforeAll, expect, onTestFinished } from "vitest";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-sync",
];

/** Runs one browser for a suite. Gives the function that opens the console in a new profile. */
export function useBrowser(executablePath) {
  let browser;
  beforeAll(async () => {
    const { chromium } = await import("playwright-core");
    browser = await chromium.launch({ executablePath, args: FLAGS });
  }, 120_000);
  afterAll(() => browser?.close());

  /** The test fails on a script's error, a broken policy, or a request to another origin. */
  return async function openConsole(origin, { key, ...options } = {}) {
    const context = await browser.newContext({
      permissions: ["clipboard-read", "clipboard-write"],
      ...options,
    });
    const page = await context.newPage();
    const troubles = [];
    page.setDefaultTimeout(30_000);
    page.on("pageerror", (error) => troubles.push(error.message));
    page.on(
      "console",
      (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && troubles.push(line.text()),
    );
    page.on("request", (request) => request.url().includes(origin) || troubles.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(troubles).toEqual([]);
    });

    await page.goto(`${origin}/console`);
    if (key) await signIn(page, key);
    return page;
  };
}

export async function signIn(page, key) {
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
}

/** Waits until the page shows a text. */
export const sees = (place, text) => place.getByText(text).first().waitFor();
