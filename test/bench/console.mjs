// How long each page of the console takes to load in Chromium, with 10,000 sources and 5 million call records.
// It runs on SQLite alone unless RECORDS_ON names more, as in sqlite,postgresql,mysql. RECORDS sets the size.
import { createAdmin } from "verimux";
import { startConsole } from "verimux/console";
import { CHROMIUM, launch } from "../console/chromium.mjs";
import { fillRecords, KINDS, NOW, ROWS, SECRET, SOURCES } from "./records.mjs";
import { elapsedMs, figure, LABELS, median, printTable, SILENT, scoped, scratchDatabase } from "./support.mjs";

const ROUNDS = 5;

/** Each page's address, and how many tables it has when it is whole. */
const PAGES = {
  Overview: ["", 2],
  "Overview, searched": ["?search=s99&sort=fullness", 2],
  "A source": ["source?name=s7", 3],
  "A provider": ["provider?name=B", 3],
  Calls: ["calls", 1],
  "Calls of one source": ["calls?source=s7", 1],
  "Costs of a month": ["costs?from=2027-01-01&to=2027-01-31", 3],
  History: ["history", 1],
  Alerts: ["alerts", 0],
  "Nodes and jobs": ["cluster", 0],
};

/** Runs in the page, which has its own clock: from the start of the navigation until nothing is left loading. */
const whenWhole = (tables) =>
  document.querySelectorAll("main .card").length > 0 &&
  document.querySelectorAll("table").length >= tables &&
  !document.querySelector(".empty[role=status]") &&
  performance.now();

async function measure(kind, defer) {
  const database = await scratchDatabase(kind, defer);
  const requestId = await fillRecords(kind, database);
  const admin = await createAdmin({ database, secret: SECRET, now: () => NOW, logger: SILENT });
  defer(() => admin.close());
  await admin.providers.setMany(["A", "B", "C"].map((name) => ({ name, unitPrice: "0.25", monthlyBudget: "900000" })));
  const fields = { weights: "A:1,B:3,C:2", dailyLimit: 100, monthlyBudget: "500" };
  await admin.sources.setMany(Array.from({ length: SOURCES }, (_, index) => ({ name: `s${index}`, ...fields })));
  const site = await startConsole(admin, { port: 0 });
  defer(() => site.close());
  const browser = await launch();
  defer(() => browser.close());
  const page = await browser.newPage({ locale: "en" });
  await page.goto(site.url);

  async function load([address, tables]) {
    await page.goto("about:blank");
    await page.goto(new URL(`#/${address}`, site.url).href, { waitUntil: "commit" });
    return (await page.waitForFunction(whenWhole, tables)).jsonValue();
  }
  async function lookUp(label, text) {
    await load(PAGES.Calls);
    await page.getByLabel(label).fill(text);
    return elapsedMs(async () => {
      await page.keyboard.press("Enter");
      await page.getByText(requestId).waitFor();
    });
  }
  const works = {
    ...Object.fromEntries(Object.entries(PAGES).map(([name, place]) => [name, () => load(place)])),
    "A call by request id": () => lookUp("Request ID", requestId),
    "Calls by subject": () => lookUp("Subject", "user-42"),
  };
  const column = {};
  for (const [name, work] of Object.entries(works)) {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) times.push(await work());
    column[name] = `${figure(median(times))} / ${figure(Math.max(...times))}`;
  }
  return column;
}

export default async function run() {
  if (!CHROMIUM) return console.log("Skipping the console (put chromium on PATH, or set CHROMIUM_PATH).");
  const columns = [];
  for (const kind of KINDS) columns.push(await scoped((defer) => measure(kind, defer)));
  printTable(
    `The console with ${figure(ROWS)} records of 10,000 sources: median / slowest of ${ROUNDS} loads, in ms (target 500)`,
    ["", ...KINDS.map((kind) => LABELS[kind])],
    Object.keys(columns[0]).map((name) => [name, ...columns.map((column) => column[name])]),
  );
}
