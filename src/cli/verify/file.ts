import { appendFileSync, existsSync, statSync } from "node:fs";
import { dirname, format, parse } from "node:path";
import { createInterface } from "node:readline/promises";
import progress from "cli-progress";
import type { Admin, Verifier } from "../../index.js";
import { roomOf } from "../commands/usage.js";
import { withVerifier } from "../context.js";
import { describeIssue, EXIT, Mistake } from "../failure.js";
import type { FileOptions } from "../files/formats.js";
import { badFile } from "../files/input.js";
import { noteLeftOut } from "../files/left-out.js";
import { withSheet } from "../files/sheet.js";
import { present } from "../output.js";
import { existingRow } from "../rows/table.js";
import { interruption } from "../signals.js";
import { count, note, number, quote, say } from "../text.js";
import { makeCalls } from "./calls.js";
import { type Estimate, estimate } from "./cost.js";
import { Journal } from "./journal.js";
import { lock } from "./lock.js";
import { expectedPeople, type PeopleOptions, type PeopleTable, peopleOf } from "./people.js";
import { type Preview, preview } from "./preview.js";
import { type Totals, writeResults } from "./results.js";

export interface BatchOptions extends PeopleOptions, FileOptions {
  source: string;
  out?: string;
  dryRun?: boolean;
  yes?: boolean;
  concurrency: number;
  restart?: boolean;
}

const progressOf = (out: string) => `${out}.progress`;

function resultsPath(path: string, given: string | undefined): string {
  if (path === "-" && !given) throw new Mistake("USAGE", "With standard input, name the results with --out.");
  const out = given ?? format({ ...parse(path), base: undefined, ext: ".results.csv" });
  const [input, output] = [path, out].map((file) => statSync(file, { throwIfNoEntry: false, bigint: true }));
  if (output && output.ino === input?.ino && output.dev === input.dev) {
    throw new Mistake("USAGE", "--out names the input file. Give the results a file of their own.");
  }
  if (out === "-" || /\.(xlsx?|json)$/i.test(out) || (output && !output.isFile())) {
    throw new Mistake("USAGE", "--out must name a CSV file.");
  }
  if (!existsSync(dirname(out))) throw new Mistake("NOT_FOUND", `There is no folder ${dirname(out)} for the results.`);
  return out;
}

async function announce(admin: Admin, source: string, people: PeopleTable, found: Preview, { cost, lines }: Estimate) {
  const { rows, invalid, answered, toCheck, issues } = found;
  const others = people.others > 0 ? `; only copying ${count(people.others, "other column")}` : "";
  note(
    `Checking the columns ${people.checked.map(quote).join(", ")}${others}.`,
    `${count(rows, "row")}: ${number(invalid)} invalid, ${number(answered)} answered before, ${number(toCheck)} to check.`,
    ...issues.map(describeIssue),
    ...(new Set(issues.map(({ row }) => row)).size < invalid ? ["  The results give the reason for every other."] : []),
    `That is ${count(toCheck, "paid call")} for the source ${quote(source)}${cost === null ? "" : `, at a cost of about ${cost}`}.`,
    ...lines,
    "Failing over, second opinions and shadows can add some.",
  );
  const { day, month, budget } = await admin.usage.source(source);
  if (budget && roomOf(budget) < Number(cost))
    note("The source's budget has less left than that, so the run may stop early.");
  const room = Math.min(roomOf(day), roomOf(month));
  if (room < toCheck) note(`The source has room for only ${number(room)} now, so the run will stop there.`);
}

async function confirm(): Promise<void> {
  if (!process.stdin.isTTY) throw new Mistake("USAGE", "Nothing was sent. Add --yes to make these calls.");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.once("close", () => resolve(""));
    terminal.question("Make these calls? [y/N] ").then(resolve, () => resolve(""));
  });
  terminal.close();
  if (!/^(y|yes|是)$/i.test(answer.trim())) throw new Mistake("REFUSED", "Nothing was sent.");
}

async function pay(options: BatchOptions, verifier: Verifier, people: PeopleTable, journal: Journal, total: number) {
  const signal = interruption();
  const bar = new progress.SingleBar({
    format: "[{bar}] {percentage}%  {value}/{total}  {eta_formatted} left",
    // Without these it would change the terminal's state, which a kill would leave changed.
    linewrap: true,
    gracefulExit: false,
    etaBuffer: 200,
    noTTYOutput: true,
    notTTYSchedule: 10_000,
  });
  signal.addEventListener("abort", () => {
    bar.stop();
    note("Stopping: waiting for the calls under way, so that their answers are kept.");
  });
  if (total === 0) return { signal };
  bar.start(total, 0);
  const { source, concurrency } = options;
  const calls = { verifier, source, concurrency, signal, onRowResult: () => bar.increment() };
  return { signal, refusal: await makeCalls(people, journal, calls).finally(() => bar.stop()) };
}

function conclude(options: BatchOptions, out: string, totals: Totals, stopped: string | null): number {
  const left = totals.failed + totals.unchecked;
  present(options, { results: out, ...totals, stopped }, () => {
    const parts = Object.entries(totals).flatMap(([outcome, rows]) => (rows > 0 ? `${number(rows)} ${outcome}` : []));
    say(`${parts.join(", ")}. The results are in ${out}`);
  });
  if (stopped) note(`Stopped. ${stopped}`);
  if (left > 0) note(`Run the same command again for the ${count(left, "row")} with no answer.`);
  return left > 0 ? EXIT.unfinished : totals.invalid > 0 ? EXIT.invalidRows : 0;
}

async function run(options: BatchOptions, verifier: Verifier, people: PeopleTable, name: string, out: string) {
  const { source, restart, dryRun } = options;
  const journal = restart ? new Journal() : await Journal.read(progressOf(out));
  const found = await preview(people, journal);
  const { fingerprint, changed, ...counts } = found;
  noteLeftOut(people.leftOut);
  if (found.rows === 0) throw badFile(`${name} has a header, and no rows under it.`);
  if (changed) {
    throw new Mistake(
      "REFUSED",
      `${name} has changed since ${out} was begun, or that run checked other columns, so those answers may be ` +
        "about other details. Undo the change, or pay for every row again with --restart or another --out. To mend " +
        "a row that was sent, even one that a vendor refused, leave it as it was and add the mended row at the end.",
    );
  }
  if (!journal.fingerprint && !restart && !dryRun && existsSync(out)) {
    throw new Mistake("REFUSED", `${out} exists, with no record of its progress. Give another --out, or --restart.`);
  }
  const price = await estimate(verifier, source, found.products);
  await announce(verifier, source, people, found, price);
  if (dryRun)
    return present(options, { ...counts, estimatedCost: price.cost }, () =>
      say(`Dry run: ${count(found.toCheck, "paid call")} to make.`),
    );
  if (found.toCheck > 0 && !options.yes) await confirm();

  journal.open(progressOf(out), fingerprint);
  try {
    // A file that cannot be written, as when Excel has it open, should be found before any money is spent.
    appendFileSync(out, "", { mode: 0o600 });
    const { signal, refusal } = await pay(options, verifier, people, journal, found.toCheck);
    const stopped = refusal ?? (signal.aborted ? "The run was interrupted." : null);
    const totals = await writeResults(out, people, journal, stopped ?? "");
    const code = conclude(options, out, totals, stopped);
    process.exitCode = signal.aborted ? Number(signal.reason) : code;
  } finally {
    journal.close();
  }
}

export function verifyFile(options: BatchOptions, path: string): Promise<void> {
  const out = resultsPath(path, options.out);
  return withSheet(path, options, expectedPeople(options), (sheet) => {
    const people = peopleOf(sheet, options);
    return withVerifier(options, async (verifier) => {
      await existingRow(verifier, "source", options.source);
      const release = options.dryRun ? undefined : lock(`${out}.lock`);
      await run(options, verifier, people, sheet.name, out).finally(release);
    });
  });
}
