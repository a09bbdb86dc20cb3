import type { Command } from "commander";
import { type Globals, withAdmin } from "../context.js";
import { Mistake } from "../failure.js";
import { action, addCommand } from "../options.js";
import { present, sayTable } from "../output.js";
import { note, quote, say } from "../text.js";

async function list(options: Globals & { source?: string }): Promise<void> {
  const keys = await withAdmin(options, (admin) => admin.keys.list({ source: options.source }));
  const rows = keys.map(({ id, source, label, createdAt }) => [id, source, label, createdAt]);
  present(options, keys, () => sayTable(["id", "source", "label", "created"], rows, "There are no keys."));
}

async function create(options: Globals & { label?: string }, source: string): Promise<void> {
  const created = await withAdmin(options, async (admin) => {
    if (await admin.sources.get(source)) return admin.keys.create(source, { label: options.label });
    throw new Mistake("NOT_FOUND", `No source is named ${quote(source)}. Create it with "verimux sources set".`);
  });
  note(`This is the key ${created.id} of ${quote(source)}. Keep it now: it cannot be shown again.`);
  present(options, created, () => say(created.key));
}

async function revoke(options: Globals, id: string): Promise<void> {
  if (!(await withAdmin(options, (admin) => admin.keys.revoke(id)))) {
    throw new Mistake("NOT_FOUND", 'No key has that id. "verimux keys" lists them.');
  }
  present(options, { id, revoked: true }, () => say(`Revoked ${id}. Every gateway refuses it within 2 s.`));
}

export function addKeyCommands(program: Command): void {
  const keys = addCommand(program, "keys", "the keys with which sources call the gateway");
  addCommand(keys, "list", "the keys that work", true)
    .option("--source <name>", "only this source's")
    .action(action(list));
  addCommand(keys, "create <source>", "make a key, and print it this once")
    .option("--label <text>", "who has it, or what it is for")
    .action(action(create));
  addCommand(keys, "revoke <id>", "make a key useless").action(action(revoke));
}
