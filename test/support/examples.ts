import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";
import { temporaryFolder } from "./databases.js";

const pathOf = (name) => fileURLToPath(new URL(`../../examples/${name}.mjs`, import.meta.url));

/** Only what the test gives, so that no real key or database of the developer's reaches an example. */
const only = (env) => ({ PATH: process.env.PATH, ...env });

/** Runs an example to its end in a folder of its own, and gives its output. */
export async function runExample(name, { args = [], env, cwd = temporaryFolder() } = {}) {
  return (await promisify(execFile)(process.execPath, [pathOf(name), ...args], { cwd, env: only(env) })).stdout;
}

/** Starts an example that listens, on a free port. */
export async function startExample(name, env) {
  const options = { cwd: temporaryFolder(), env: only({ PORT: "0", ...env }), stdio: ["ignore", "pipe", "inherit"] };
  const child = spawn(process.execPath, [pathOf(name)], options);
  onTestFinished(() => void child.kill("SIGKILL"));
  const [line] = await once(child.stdout, "data");
  return { child, url: /http\S+/.exec(line)[0] };
}
