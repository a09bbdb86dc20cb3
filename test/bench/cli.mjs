import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { idNumberOf, peopleCsv } from "../cli/people.mjs";
import { workbook } from "../cli/workbook.mjs";
import {
  DATABASES,
  figure,
  interleave,
  LABELS,
  median,
  printTable,
  ratio,
  scoped,
  scratchDatabase,
} from "./support.mjs";

const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const PEAK = `data:text/javascript,process.on("exit", () => console.error(process.resourceUsage().maxRSS))`;
/** A vendor that answers at once, so that the command's own cost shows. */
const CONFIG = `const vendor = { call: async () => ({ outcome: "match" }) };
export default { providers: { A: vendor, B: vendor } };`;

/** Runs node to its end, as a user's shell would. */
function timed(args, options) {
  const start = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { ...options, encoding: "utf8", maxBuffer: 2 ** 28 });
  const ms = performance.now() - start;
  if (status !== 0) throw new Error(`${args.join(" ")} exited with ${status}: ${stderr}`);
  return { ms, lastLine: stderr.trim().split("\n").at(-1) };
}

async function startUp() {
  const [bare, help] = await interleave(
    [
      ["-e", ""],
      [MAIN, "--help"],
    ],
    (args) => timed(args).ms,
    15,
  );
  const row = [figure(median(bare)), figure(median(help)), ratio(help, bare), "within 3x"];
  printTable("The command's start", ["node, ms", "verimux --help, ms", "Ratio (range)", "Target"], [row]);
}

function sourcesCsv(count) {
  const rows = Array.from({ length: count }, (_, n) => `s${n},是,"A:${n + 1},B:90","10,000",80%,王工,13800000000\n`);
  return `name,open,weights,daily_limit,warn_threshold,contact_name,contact_mobile\n${rows.join("")}`;
}

/** Gives `work` a function that runs the command on a new database. */
function withCommand(kind, cwd, work) {
  return scoped(async (defer) => {
    const url = await scratchDatabase(kind, defer);
    const verimux = (...args) => {
      const { ms, lastLine } = timed(["--import", PEAK, MAIN, "--database", url, ...args], { cwd });
      return [figure(ms), figure(Number(lastLine) / 1024)];
    };
    verimux("migrate");
    verimux("doctor");
    return work(verimux);
  });
}

async function measure(kind, folder) {
  const rows = {};
  for (const count of [1000, 10_000]) {
    writeFileSync(join(folder, "sources.csv"), sourcesCsv(count));
    await withCommand(kind, folder, (verimux) => {
      const size = count.toLocaleString("en");
      rows[`import ${size} sources`] = verimux("sources", "import", "sources.csv");
      rows[`list ${size}`] = verimux("sources", "list");
      if (count < 10_000) return;
      rows[`import ${size}, unchanged`] = verimux("sources", "import", "sources.csv");
      rows[`export ${size}`] = verimux("sources", "export");
      rows[`usage of ${size}`] = verimux("usage");
      rows[`status of ${size}`] = verimux("status");
    });
  }
  if (kind !== "sqlite") return rows;
  await withCommand(kind, folder, (verimux) => {
    verimux("sources", "set", "shop", "--weights", "A:30,B:90", "--daily-limit", "1e9");
    for (const count of [10_000, 100_000]) {
      writeFileSync(join(folder, `${count}.csv`), peopleCsv(count));
      rows[`verify ${count.toLocaleString("en")} rows`] = verimux("verify", `${count}.csv`, "--source", "shop", "-y");
      const people = Array.from({ length: count }, (_, index) => ["测试", idNumberOf(index)]);
      writeFileSync(join(folder, "in.xlsx"), workbook({ rows: [["姓名", "身份证号"], ...people] }));
      rows[`read ${count.toLocaleString("en")} rows of xlsx`] = verimux(
        "verify",
        "in.xlsx",
        "--source",
        "shop",
        "--dry-run",
      );
    }
    rows["report on those calls"] = verimux("report");
    rows["calls report"] = verimux("calls", "report");
    rows["list 10,000 calls"] = verimux("calls", "--limit", "10000");
  });
  return rows;
}

export default async function run() {
  await startUp();
  const folder = mkdtempSync(join(tmpdir(), "verimux-bench-"));
  writeFileSync(join(folder, "verimux.config.mjs"), CONFIG);
  try {
    const rows = [];
    for (const kind of DATABASES) {
      for (const [task, figures] of Object.entries(await measure(kind, folder))) {
        rows.push([task, LABELS[kind], ...figures, task.startsWith("import 10,000") ? "under 3,000 ms" : ""]);
      }
    }
    printTable("Whole commands, with their start", ["", "Database", "ms", "Peak MB", "Target"], rows);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
