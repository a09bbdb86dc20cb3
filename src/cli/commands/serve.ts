import { once } from "node:events";
import type { Command } from "commander";
import { type Globals, library, loadConfig, requireDatabase } from "../context.js";
import { action, addCommand, whole } from "../options.js";
import { present } from "../output.js";
import { interruption } from "../signals.js";
import { note, say } from "../text.js";

async function serve(options: Globals & { port?: number; host?: string }): Promise<void> {
  const config = await loadConfig(options);
  const database = options.database ?? config.database;
  if (typeof (database ?? "") === "string") requireDatabase(database);
  const [{ createVerifier }, { startGateway }] = await Promise.all([library(), import("../../gateway/index.js")]);
  // Unlike the commands that end by themselves, it migrates and takes jobs as any other service does.
  const verifier = await createVerifier({ ...config, database });
  try {
    const stopped = once(interruption(), "abort");
    const hasKeys = (await verifier.keys.list()).length > 0;
    const { url, close } = await startGateway(verifier, { port: options.port, host: options.host });
    note("The gateway speaks plain HTTP. TLS is the job of a proxy, which it needs if other machines call it.");
    if (Object.keys(config.providers).length === 0) note("It has no providers yet: put your vendors' keys in .env.");
    if (!hasKeys) note('It has no keys yet: make one with "verimux keys create SOURCE".');
    if (!config.secret && !process.env.VERIMUX_SECRET) {
      note("It has no secret, and will refuse requests with a subject or an Idempotency-Key: set VERIMUX_SECRET.");
    }
    present(options, { url }, () => say(`Listening on ${url}`));
    await stopped;
    await close();
  } finally {
    await verifier.close();
  }
}

export function addServeCommand(program: Command): void {
  addCommand(program, "serve", "serve identity checks over HTTP until Ctrl-C")
    .option("--port <port>", "0 takes any free port (default: 8421)", whole(0, 65_535))
    .option("--host <address>", "where to listen (default: loopback only); TLS is a proxy's job")
    .action(action(serve));
}
