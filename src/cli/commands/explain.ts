import type { Command } from "commander";
import { type Globals, withAdmin } from "../context.js";
import { action, addCommand } from "../options.js";
import { percent, present, sayTable, worded } from "../output.js";
import { checkNames } from "../rows/table.js";
import { columnOf, say } from "../text.js";

const REFUSALS = {
  SOURCE_CLOSED: "the source is closed",
  QUOTA_EXCEEDED: "the source has reached its limit",
  NO_PROVIDER: "no provider can take it",
};

async function explain(options: Globals & { stickyKey?: string; product?: string }, source: string): Promise<void> {
  const explanation = await withAdmin(options, async (admin) => {
    await checkNames(admin, { source, product: options.product });
    return admin.explain(source, { stickyKey: options.stickyKey, product: options.product });
  });
  present(options, explanation, () => {
    const { strategy, weights, effectiveWeights, refusal, next, providers, issues } = explanation;
    say(
      `${source}, ${explanation.product}: ${strategy}, ${weights}${effectiveWeights === weights ? "" : `, balanced to ${effectiveWeights}`}`,
    );
    if (refusal) say(`The next call would be refused with ${refusal}: ${REFUSALS[refusal]}.`);
    // Otherwise whose turn it is depends on the process that is asked.
    else if (next && options.stickyKey !== undefined) say(`Calls with this key go to ${next}.`);
    say(...issues.map((issue) => `Invalid ${columnOf(issue.field)}: ${worded(options, issue)}`), "");
    const cells = providers.map(({ provider, tier, weight, share, reason }) => [
      provider,
      tier,
      weight,
      percent(share),
      reason,
    ]);
    sayTable(["provider", "tier", "weight", "share", "why none"], cells, "It names no provider.");
  });
}

export function addExplainCommand(program: Command): void {
  addCommand(program, "explain <source>", "who gets a source's calls now, and why any provider is out")
    .option("--product <name>", "for calls of this product (default: id_2)")
    .option("--sticky-key <key>", "for calls with this key")
    .action(action(explain));
}
