import type { Command } from "commander";
import { type Globals, withAdmin } from "../context.js";
import { EXIT } from "../failure.js";
import { action, addCommand } from "../options.js";
import { present, sayTable } from "../output.js";
import { count, number, say } from "../text.js";

const EXIT_CODES = { ok: 0, degraded: EXIT.degraded, down: EXIT.down };

async function status(options: Globals): Promise<void> {
  const found = await withAdmin(options, (admin) => admin.status());
  const { state, database, sources, providers } = found;
  process.exitCode = EXIT_CODES[state];
  present(options, found, () => {
    const troubled = sources.filter((source) => source.state !== "ok").length;
    say(
      state,
      "",
      `The database is ${database}. ${count(sources.length - troubled, "source")} ok, ${number(troubled)} not.`,
    );
    // A source that is closed or at its limit is ok, and has a reason too.
    const notable = sources.filter((source) => source.state !== "ok" || source.reason);
    if (notable.length > 0) {
      const cells = notable.map(({ name, state, reason, provider, since }) => [name, state, reason, provider, since]);
      say("");
      sayTable(["source", "state", "reason", "provider", "since"], cells);
    }
    const cells = providers.map(({ name, product, state, reason, since }) => [name, product, state, reason, since]);
    say("");
    sayTable(["provider", "product", "state", "reason", "since"], cells, "There are no providers yet.");
  });
}

export function addStatusCommand(program: Command): void {
  addCommand(program, "status", "whether anything is wrong in any process, since when, and why")
    .addHelpText("after", `\nExit codes: 0 ok, ${EXIT.degraded} degraded, ${EXIT.down} down, 1 it cannot be known.`)
    .action(action(status));
}
