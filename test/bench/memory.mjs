// Five million calls on SQLite: memory and descriptors after each million.
import { readdirSync } from "node:fs";
import { figure, limitedVerifier, printTable, scoped, scratchDatabase, sideOf } from "./support.mjs";

export default function run() {
  return scoped(async (defer) => {
    const { call } = sideOf(await limitedVerifier(await scratchDatabase("sqlite", defer), defer));
    const rows = [];
    for (let millions = 1; millions <= 5; millions++) {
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
