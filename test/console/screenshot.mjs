// Makes docs/console.png from 30 days of real calls to stand-in providers: node test/console/screenshot.mjs
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { createVerifier, ProviderError } from "verimux";
import { startConsole } from "verimux/console";
import { launch } from "./chromium.mjs";

const DAY_MS = 86_400_000;
let daysAgo = 29;

function vendor(typicalMs, failing, badDays = {}) {
  return {
    async call() {
      const trouble = badDays[daysAgo] ?? 0;
      await sleep(typicalMs * (0.6 + Math.random() ** 3) * (1 + 9 * trouble + 0.07 * Math.sin(daysAgo * typicalMs)));
      if (Math.random() < failing + trouble) throw new ProviderError("unavailable");
      const chance = Math.random();
      return { outcome: chance < 0.93 ? "match" : chance < 0.98 ? "mismatch" : "not_found" };
    },
  };
}

// Each source's calls on a weekday, and its row.
const SOURCES = {
  checkout: [1500, { weights: "initech:60,acme:40", backup: "globex:1", dailyLimit: 3000, monthlyLimit: 60_000 }],
  "sign-up": [950, { weights: "initech:30,acme:30,globex:40", dailyLimit: 1200, monthlyLimit: 30_000 }],
  payouts: [420, { weights: "acme:75,globex:25", strategy: "smooth", dailyLimit: 1000 }],
  "support-desk": [130, { weights: "initech:50,globex:50", monthlyLimit: 5000 }],
};

const folder = mkdtempSync(join(tmpdir(), "verimux-"));
const verifier = await createVerifier({
  database: `file:${join(folder, "verimux.db")}`,
  now: () => Date.now() - daysAgo * DAY_MS,
  providers: {
    acme: vendor(170, 0.004),
    globex: vendor(260, 0.011, { 19: 0.03 }),
    initech: vendor(120, 0.003, { 9: 0.02, 8: 0.09 }),
  },
  channels: { ops: { send() {} } },
});
await verifier.providers.setMany([
  { name: "acme", unitPrice: "0.25", dailyLimit: 5000, totalLimit: 100_000 },
  { name: "globex", unitPrice: "0.18", dailyLimit: 2000, totalLimit: 18_000 },
  { name: "initech", unitPrice: "0.30", dailyLimit: 5000, monthlyLimit: 50_000 },
]);
await verifier.sources.setMany(Object.entries(SOURCES).map(([name, [, fields]]) => ({ name, ...fields })));

for (; ; daysAgo--) {
  const pace = (1.08 - daysAgo / 110) * ([1, 2].includes(daysAgo % 7) ? 0.62 : 1);
  const sources = Object.entries(SOURCES).flatMap(([name, [calls]]) =>
    Array(Math.round(calls * pace * (0.94 + 0.12 * Math.random()))).fill(name),
  );
  await Promise.all(
    sources.map(async (source) => {
      await sleep(Math.random() * 700);
      await verifier.verify({ source, name: "张三", idNumber: "11010519491231002X" }).catch(() => {});
    }),
  );
  if (daysAgo === 0) break;
}

const running = await startConsole(verifier, { port: 0 });
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1360, height: 800 }, locale: "en" });
await page.goto(running.url);
await page.getByText("Mismatch").waitFor();
await page.locator("canvas").first().waitFor();
const { y, height } = await page.getByRole("region", { name: "Sources", exact: true }).boundingBox();
await page.screenshot({
  path: fileURLToPath(new URL("../../docs/console.png", import.meta.url)),
  fullPage: true,
  clip: { x: 0, y: 0, width: 1360, height: y + height + 15 },
});
await browser.close();
await running.close();
await verifier.close();
rmSync(folder, { recursive: true });
