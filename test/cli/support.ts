import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { parse } from "csv-parse/sync";
import { createAdmin } from "verimux";
import { startTencent } from "verimux/testing";
import { onTestFinished } from "vitest";
import { freshDatabase, temporaryFolder } from "../support/databases.js";
import { recordingLogger } from "../support/verifier.js";

export const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
export const PACKAGE = new URL("../../dist/index.js", import.meta.url).href;
export const fixture = (name) => fileURLToPath(new URL(`../fixtures/cli/${name}`, import.meta.url));

/** An empty folder in which to run the built command. */
export function workplace(variables = {}) {
  const folder = temporaryFolder();
  const path = (name) => join(folder, name);
  const start = (...args) => {
    const child = spawn(process.execPath, [MAIN, ...args], { cwd: folder, env: { TZ: "UTC", ...variables } });
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  };
  return {
    folder,
    path,
    start,
    run: (...args) => finished(start(...args)),
    write(name, content) {
      writeFileSync(path(name), content);
      return name;
    },
    read: (name) => readFileSync(path(name), "utf8"),
    records: (name) => parse(readFileSync(path(name)), { bom: true, columns: true }),
  };
}

export async function finished(child, input = "") {
  child.stdin.end(input);
  const [out, err, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { code, out, err, json: child.spawnargs.includes("--json") && out ? JSON.parse(out) : undefined };
}

/** A workplace with a database that has the providers A and B, and an admin through which to look at it. */
export async function operated(kind = "sqlite") {
  const database = await freshDatabase(kind);
  const admin = await createAdmin({ database: database.url, logger: recordingLogger() });
  onTestFinished(() => admin.close());
  await admin.providers.setMany([{ name: "A" }, { name: "B" }]);
  return { ...workplace({ VERIMUX_DATABASE_URL: database.url }), database, admin };
}

/** The same, with a local vendor as A in the configuration file, and a source `shop` that uses it. */
export async function calling(source = {}, moreOptions = "") {
  const place = await operated();
  const vendor = await startTencent();
  onTestFinished(() => vendor.close());
  place.write(
    "verimux.config.mjs",
    `import * as verimux from "${PACKAGE}";
    export default { providers: { A: verimux.tencentIdentity(${JSON.stringify(vendor.options)}) }, ${moreOptions} };`,
  );
  await place.admin.providers.set("A", { timeoutMs: 60_000 });
  await place.admin.sources.set("shop", { weights: "A:1", ...source });
  return { ...place, vendor };
}
