import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { DATABASES, freshDatabase } from "../support/databases.js";

// Background work does not keep a process alive, so a method that waited on nothing else would end its script unsaid.
const SCRIPT = `
  import { createAdmin } from "verimux";
  const admin = await createAdmin({ database: process.argv[1] });
  await admin.providers.set("A", { dailyLimit: 10 });
  await admin.sources.set("shop", { weights: "A:1", dailyLimit: 10 });
  for (const read of [
    () => admin.explain("shop"),
    () => admin.status(),
    () => admin.usage.all(),
    () => admin.usage.release("source", "shop"),
    () => admin.calls.list(),
    () => admin.keys.check("none"),
    () => admin.alerts.list(),
  ]) await read();
  console.log("done");`;

describe.each(DATABASES)("a script on %s", (kind) => {
  it("lives until each method has answered, and then ends with no close()", async () => {
    const { url } = await freshDatabase(kind);
    const run = promisify(execFile)(process.execPath, ["--input-type=module", "--eval", SCRIPT, url], {
      cwd: import.meta.dirname,
    });
    expect((await run).stdout).toBe("done\n");
  });
});
