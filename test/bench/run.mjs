// Runs the benchmarks named on the command line, or all of them, each in a process of its own.
import { spawnSync } from "node:child_process";
import { availableParallelism } from "node:os";
import { SERVER_VARIABLES } from "../support/sql.mjs";

const ALL = [
  "calls",
  "sources",
  "outage",
  "fleet",
  "guards",
  "http",
  "health",
  "fleet-health",
  "selection",
  "features",
  "scale",
  "startup",
  "jobs",
  "records",
  "cli",
  "console",
  "gateway",
  "memory",
];
const names = process.argv.length > 2 ? process.argv.slice(2) : ALL;
const unknown = names.filter((name) => !ALL.includes(name));
if (unknown.length > 0) {
  console.error(`No benchmark is named ${unknown.join(" or ")}. There are: ${ALL.join(", ")}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${process.arch}, ${availableParallelism()} cores`);
const unset = [...Object.values(SERVER_VARIABLES), "VERIMUX_TEST_REDIS_URL"].filter((name) => !process.env[name]);
if (unset.length > 0) console.log(`Skipping the servers whose variable is not set: ${unset.join(", ")}`);

for (const name of names) {
  const script = `import(${JSON.stringify(new URL(`${name}.mjs`, import.meta.url))}).then((bench) => bench.default())`;
  // cockatiel listens on one shared signal for each call in flight, which Node takes for a leak.
  const { status } = spawnSync(process.execPath, ["--disable-warning=MaxListenersExceededWarning", "--eval", script], {
    stdio: "inherit",
  });
  if (status !== 0) process.exitCode = 1;
}
