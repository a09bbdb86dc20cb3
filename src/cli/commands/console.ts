import { once } from "node:events";
import { startConsole } from "../../console/index.js";
import { type Globals, withAdmin } from "../context.js";
import { present } from "../output.js";
import { interruption } from "../signals.js";
import { note, say } from "../text.js";

export function serveConsole(options: Globals & { port?: number; host?: string; token?: string }): Promise<void> {
  const { port, host, token = process.env.VERIMUX_CONSOLE_TOKEN || undefined } = options;
  return withAdmin(options, async (admin) => {
    const stopped = once(interruption(), "abort");
    const { url, close } = await startConsole(admin, { port, host, token });
    note("The console is at this address, which holds its token. Ctrl-C stops it.");
    present(options, { url }, () => say(url));
    await stopped;
    await close();
  });
}
