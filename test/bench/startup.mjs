// From starting Node to the first answer, on a SQLite file that is set up already.
import { execFileSync } from "node:child_process";
import {
  elapsedMs,
  figure,
  interleave,
  limitedVerifier,
  median,
  PERSON,
  printTable,
  ratio,
  scoped,
  scratchDatabase,
} from "./support.mjs";

const program = (database) => `
  import { createVerifier } from "verimux";
  const instant = { call: () => ({ outcome: "match" }) };
  const verifier = await createVerifier({ database: ${JSON.stringify(database)}, providers: { A: instant, B: instant, C: instant } });
  await verifier.verify({ source: "bench", ...${JSON.stringify(PERSON)} });
  process.exit();`;

export default function run() {
  return scoped(async (defer) => {
    const database = await scratchDatabase("sqlite", defer);
    await (await limitedVerifier(database, defer)).close();
    const node = (script) =>
      execFileSync(process.execPath, ["--input-type=module", "--eval", script], { cwd: import.meta.dirname });
    const [bare, ours] = await interleave(["", program(database)], (script) => elapsedMs(() => node(script)), 15);
    const row = [figure(median(ours)), figure(median(bare)), ratio(ours, bare), "under 10x"];
    printTable("Milliseconds to the first answer", ["verimux", "Bare node", "Ratio (range)", "Target"], [row]);
  });
}
