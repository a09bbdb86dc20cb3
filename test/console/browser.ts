import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { eventually } from "../support/verifier.js";
import { CHROMIUM, launch } from "./chromium.mjs";

if (!CHROMIUM) {
  const line = "Skipping the console's browser tests (put chromium on PATH, or set CHROMIUM_PATH).";
  if (process.env.VERIMUX_TEST_ALL) throw new Error(line);
  process.stdout.write(`${line}\n`);
}

let browser;
beforeAll(async () => {
  if (CHROMIUM) browser = await launch();
}, 60_000);
afterAll(() => browser?.close());

/** Any script error, breach of the content policy, or request to another origin fails the test. */
export async function visit(url, options) {
  const page = await browser.newPage({ locale: "en", viewport: { width: 1280, height: 900 }, ...options });
  const faults = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => /Failed to load resource/.test(line.text()) || faults.push(line.text()));
  page.on("request", (sent) => sent.url().startsWith(new URL(url).origin) || faults.push(sent.url()));
  page.on("dialog", (dialog) => dialog.accept());
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  const button = (name) => page.getByRole("button", { name, exact: true });
  return {
    page,
    button,
    click: (name) => button(name).click(),
    tab: (name) => page.getByRole("navigation").getByRole("link", { name }).click(),
    field: (name) => page.getByRole("dialog").getByLabel(name, { exact: true }),
    row: (name) => page.getByRole("row").filter({ has: page.getByRole("link", { name, exact: true }) }),
    region: (name) => page.getByRole("region", { name, exact: true }),
    see: (text) => page.getByText(text).first().waitFor(),
  };
}

/** Waits until an element is wholly on the screen, with nothing over its middle. */
export const inSight = (locator) =>
  eventually(async () => {
    const seen = await locator.evaluate((element) => {
      const { top, bottom, left, right } = element.getBoundingClientRect();
      const middle = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
      return top >= 0 && bottom <= innerHeight && element.contains(middle);
    });
    expect(seen).toBe(true);
  });

export const reads = (locator, pattern) =>
  eventually(async () => expect(await locator.textContent()).toMatch(pattern), 20_000);
