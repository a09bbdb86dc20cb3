import type { Command } from "commander";
import type { RowScope } from "../../fields/index.js";
import { offerName, ROW_FIELDS } from "../../fields/index.js";
import { action, addCommand, whole, withAuthor, withFileOptions } from "../options.js";
import { flagOf } from "../text.js";

const IMPORT_RULES = `
A missing column leaves its field as it is. A blank cell clears its field, except
for those with a default (such as open and warn_threshold) and weights, which stay.
Rows that are not in the file stay.`;

const view = () => import("../rows/view.js");
const edit = () => import("../rows/edit.js");
const importing = () => import("../rows/import.js");

function addTable(program: Command, scope: RowScope, description: string): void {
  const group = addCommand(program, `${scope}s`, description);
  const add = (syntax: string, about: string) => addCommand(group, syntax, about);
  const run = <Name extends string>(
    load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => Promise<void>>>,
    name: Name,
  ) =>
    action(async (options: object, first?: string, product?: string) => {
      const argument = product === undefined ? first : offerName(first ?? "", product);
      await Reflect.apply((await load())[name], null, [{ ...options, scope }, argument]);
    });
  const key = scope === "offer" ? "<provider> <product>" : "<name>";

  add("list", `list every ${scope}`).action(run(view, "list"));
  add(`show ${key}`, "show its fields and what it has used").alias("get").action(run(view, "showRow"));
  const set = add(`set ${key}`, "create it, or change the given fields only");
  for (const { name, help, choices } of ROW_FIELDS[scope]) {
    set.option(`${flagOf(name)} <value>`, help.en + (choices ? `: ${choices.join(", ")}` : ""));
  }
  withAuthor(set)
    .option("--if-version <version>", 'fail if the row has changed since "show" gave this version')
    .addHelpText("after", '\nTo clear a field, give "none" or "".')
    .action(run(edit, "set"));
  withAuthor(add(`open ${key}`, "let it take calls")).action(run(edit, "open"));
  withAuthor(add(`close ${key}`, "stop its calls")).action(run(edit, "close"));
  withAuthor(add(`remove ${key}`, "delete it; its counters and history stay")).action(run(edit, "remove"));
  add(`history ${key.replace(/<(\w+)>/g, "[$1]")}`, "who changed what, newest first")
    .option("--limit <count>", "how many entries", whole(1, 10_000), 100)
    .option("--before-id <id>", "only entries older than this one", whole(0, Number.MAX_SAFE_INTEGER))
    .action(run(view, "history"));
  withAuthor(withFileOptions(add("import <file>", "set rows from CSV, xlsx or JSON, all or none; - is standard input")))
    .option("--dry-run", "show what would change, and change nothing")
    .addHelpText("after", IMPORT_RULES)
    .action(run(importing, "importRows"));
  add("export", "write every row as CSV to standard output")
    .option("--bom", "start with a byte order mark, which Excel needs to read Chinese")
    .action(run(view, "exportRows"));
}

export function addRowCommands(program: Command): void {
  addTable(program, "source", "the systems that make calls: weights and limits");
  addTable(program, "provider", "the vendors: limits, prices and timeouts");
  addTable(program, "offer", "one product of one provider: its own price and limits");
}
