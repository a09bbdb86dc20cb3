// Calls on SQLite: memory and descriptors after each million. With SUBJECTS=10, there are ten million, each with a new
// subject under a cap.
import { readdirSync } from "node:fs";
import { figure, limitedVerifier, PERSON, printTable, scoped, scratchDatabase } from "./support.mjs";

const { SUBJECTS } = process.env;

export default function run() {
  return scoped(async (defer) => {
    const verifier = await limitedVerifier(await scratchDatabase("sqlite", defer), defer, { secret: "s".repeat(32) });
    if (SUBJECTS) await verifier.sources.set("bench", { subjectLimit: "5/day" });
    let next = 0;
    const call = () => verifier.verify({ source: "bench", ...PERSON }, SUBJECTS && { subject: `user-${next++}` });
    const rows = [];
    for (let millions = 1; millions <= Number(SUBJECTS ?? 5); millions++) {
      let left = 1_000_000;
      await Promise.all(
        Array.from({ length: 64 }, async () => {
          while (left-- > 0) await call();
        }),
      );
      rows.push([
        millions,
        figure(process.memoryUsage.rss() / 1e6),
        figure(process.resourceUsage().maxRSS / 1e3),
        readdirSync("/dev/fd").length,
      ]);
    }
    printTable(
      "Memory (target: flat, and under 250 MB)",
      ["Million calls", "Resident MB", "Peak MB", "Descriptors"],
      rows,
    );
  });
}
