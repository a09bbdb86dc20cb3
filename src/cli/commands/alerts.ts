import { type Command, Option } from "commander";
import type { AlertType, Delivery } from "../../index.js";
import { type Globals, withAdmin, withVerifier } from "../context.js";
import { EXIT, Mistake } from "../failure.js";
import { action, addCommand, whole, withRowFilters } from "../options.js";
import { present, sayTable, show } from "../output.js";
import { checkNames } from "../rows/table.js";
import { count, say } from "../text.js";

interface AlertOptions extends Globals {
  source?: string;
  provider?: string;
}

function describeDelivery({ channel, state, attempts, lastError, nextAttemptAt }: Delivery): string {
  const trouble = state !== "delivered" && lastError ? ` after ${count(attempts, "attempt")}: ${lastError}` : "";
  return `  ${channel}: ${state}${trouble}${nextAttemptAt ? ` (next at ${show(nextAttemptAt)})` : ""}`;
}

function list(
  options: AlertOptions & { type?: AlertType; limit: number; offset?: number; product?: string },
): Promise<void> {
  const { type, limit, offset, source, provider, product } = options;
  const scope = source !== undefined ? "source" : provider !== undefined ? "provider" : undefined;
  return withAdmin(options, async (admin) => {
    const alerts = await admin.alerts.list({ type, limit, offset, scope, name: source ?? provider, product });
    if (alerts.length === 0) await checkNames(admin, options);
    present(options, alerts, () => {
      if (alerts.length === 0) say("There are no alerts.");
      // A message is too long for a column.
      for (const { id, at, type, message, deliveries } of alerts) {
        say(`${show(at)}  ${type}  ${id}`, `  ${message}`, ...deliveries.map(describeDelivery));
      }
    });
  });
}

async function retry(options: Globals, id: string, channel?: string): Promise<void> {
  const channels = await withAdmin(options, (admin) => admin.alerts.retry(id, channel));
  if (channels.length === 0) throw new Mistake("NOT_FOUND", "No process has had a channel to send it through.");
  present(options, channels, () =>
    say(`Queued for ${channels.join(", ")}. A running process that has the channel will send it.`),
  );
}

async function test(options: AlertOptions & { mobile?: string; email?: string }, channel?: string): Promise<void> {
  const { source, provider, mobile, email } = options;
  const results = await withVerifier(options, ({ alerts }) =>
    alerts.test(channel, { source, provider, contact: { mobile, email } }),
  );
  if (results.length === 0) throw new Mistake("NOT_FOUND", "The configuration file has no channels.");
  if (results.some(({ ok }) => !ok)) process.exitCode = EXIT.failed;
  const cells = results.map(({ channel, ok, error }) => [channel, ok ? "sent" : `failed: ${error}`]);
  present(options, results, () => sayTable(["channel", "result"], cells));
}

export function addAlertCommands(program: Command): void {
  const group = addCommand(program, "alerts", "list alerts, send one again, or test a channel");
  addCommand(group, "list", "alerts and their delivery, newest first (the default)", true)
    .option("--type <type>", "such as threshold, exhausted or provider_down")
    .option("--source <name>", "only this source's")
    .addOption(new Option("--provider <name>", "only this provider's").conflicts("source"))
    .option("--product <name>", "only this product's")
    .option("--limit <count>", "how many", whole(1, 500), 50)
    .option("--offset <count>", "skip this many", whole(0, 1e9))
    .action(action(list));
  addCommand(group, "retry <id> [channel]", "send an alert again").action(action(retry));
  withRowFilters(
    addCommand(group, "test [channel]", "send a test alert through one channel, or all"),
    "to the contact of",
  )
    .option("--mobile <number>", "to this mobile")
    .option("--email <address>", "to this address")
    .action(action(test));
}
