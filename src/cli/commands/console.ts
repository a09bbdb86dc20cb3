import { once } from "node:events";
import type { Command } from "commander";
import { type Globals, withAdmin } from "../context.js";
import { action, addCommand, whole } from "../options.js";
import { present } from "../output.js";
import { interruption } from "../signals.js";
import { note, say } from "../text.js";

function serveConsole(options: Globals & { port?: number; host?: string; token?: string }): Promise<void> {
  const { port, host, token = process.env.VERIMUX_CONSOLE_TOKEN || undefined } = options;
  return withAdmin(options, async (admin) => {
    const { startConsole } = await import("../../console/index.js");
    const stopped = once(interruption(), "abort");
    const { url, close } = await startConsole(admin, { port, host, token });
    note("The console is at this address, which holds its token. Ctrl-C stops it.");
    present(options, { url }, () => say(url));
    await stopped;
    await close();
  });
}

export function addConsoleCommand(program: Command): void {
  addCommand(program, "console", "serve the web console until Ctrl-C")
    .option("--port <port>", "0 takes any free port", whole(0, 65_535))
    .option("--host <address>", "where to listen (default: loopback only)")
    .option("--token <token>", "default: VERIMUX_CONSOLE_TOKEN, else a new one")
    .action(action(serveConsole));
}
