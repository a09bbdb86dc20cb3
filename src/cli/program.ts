import { existsSync, readFileSync } from "node:fs";
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import { FIELDS, flagOf, type Scope } from "./rows/fields.js";

const AFTERWORD = `
It reads VERIMUX_DATABASE_URL and ./.env. Only verify, doctor and "alerts test"
load the configuration file.

Examples:
  verimux providers close A
  verimux sources set checkout --weights A:30,B:90 --daily-limit 10,000
  verimux sources import sources.xlsx --dry-run
  verimux verify people.csv --source checkout

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 the person is not a match,
4 a file is unfinished (run it again), 5 a file has invalid rows, 130 Ctrl-C.`;

const IMPORT_RULES = `
A missing column leaves its field as it is. A blank cell clears its field, except
for those with a default (such as open and warn_threshold) and weights, which stay.
Rows that are not in the file stay.`;

/** An action whose module is loaded only when it runs. It gets the options, then the arguments. */
function lazy<Module extends Record<Name, (...args: never[]) => Promise<void>>, Name extends keyof Module>(
  load: () => Promise<Module>,
  name: Name,
  fixed?: { scope: Scope; opening?: boolean },
) {
  return async function (this: Command) {
    if (existsSync(".env")) process.loadEnvFile();
    const options = { ...this.optsWithGlobals(), ...fixed };
    await Reflect.apply((await load())[name], null, [options, ...this.processedArgs]);
  };
}

const setup = () => import("./commands/setup.js");
const doctor = () => import("./commands/doctor.js");
const usage = () => import("./commands/usage.js");
const alerts = () => import("./commands/alerts.js");
const status = () => import("./commands/status.js");
const serve = () => import("./commands/console.js");
const view = () => import("./rows/view.js");
const edit = () => import("./rows/edit.js");
const importing = () => import("./rows/import.js");
const verify = () => import("./verify/command.js");

const whole = (min: number, max: number) => (text: string) => {
  const value = /^[+-]?(\d+|\d{1,3}(,\d{3})+)$/.test(text) ? Number(text.replaceAll(",", "")) : Number.NaN;
  if (value >= min && value <= max) return value;
  throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
};

const add = (parent: Command, syntax: string, description: string, isDefault = false) =>
  parent.command(syntax, { isDefault }).description(description);

const signed = (command: Command) => command.option("--by <who>", "who is doing this, for the history");

const readsFile = (command: Command) =>
  command
    .option("--encoding <name>", "of a text file, such as gbk or utf-16le", "utf-8")
    .option("--sheet <name>", "which sheet of a workbook, if several fit");

const aboutRows = (command: Command, verb: string) =>
  command.option("--source <name>", `${verb} this source`).option("--provider <name>", `${verb} this provider`);

function addRowCommands(program: Command, scope: Scope, description: string): void {
  const rows = add(program, `${scope}s`, description);
  const fixed = { scope };
  add(rows, "list", `list every ${scope}`).action(lazy(view, "list", fixed));
  add(rows, "show <name>", "show its fields and what it has used").action(lazy(view, "showRow", fixed));
  const set = add(rows, "set <name>", `create a ${scope}, or change the given fields only`);
  for (const [field, { help }] of Object.entries(FIELDS[scope])) set.option(`${flagOf(field)} <value>`, help);
  signed(set)
    .option("--if-version <version>", 'fail if the row has changed since "show" gave this version')
    .addHelpText("after", '\nTo clear a field, give "none" or "".')
    .action(lazy(edit, "set", fixed));
  signed(add(rows, "open <name>", "let it take calls")).action(lazy(edit, "toggle", { scope, opening: true }));
  signed(add(rows, "close <name>", "stop its calls")).action(lazy(edit, "toggle", { scope, opening: false }));
  signed(add(rows, "remove <name>", "delete it; its counters and history stay")).action(lazy(edit, "remove", fixed));
  add(rows, "history [name]", "who changed what, newest first")
    .option("--limit <count>", "how many entries", whole(1, 10_000), 100)
    .option("--before-id <id>", "only entries older than this one", whole(0, Number.MAX_SAFE_INTEGER))
    .action(lazy(view, "history", fixed));
  signed(readsFile(add(rows, "import <file>", "set rows from CSV, xlsx or JSON, all or none; - is standard input")))
    .option("--dry-run", "show what would change, and change nothing")
    .addHelpText("after", IMPORT_RULES)
    .action(lazy(importing, "importRows", fixed));
  add(rows, "export", "write every row as CSV to standard output")
    .option("--bom", "start with a byte order mark, which Excel needs to read Chinese")
    .action(lazy(view, "exportRows", fixed));
}

function addUsageCommands(program: Command): void {
  const counts = add(program, "usage", "calls used against each limit");
  aboutRows(add(counts, "show", "show the counters (the default)", true), "only").action(lazy(usage, "showUsage"));
  signed(add(counts, "adjust", "correct a counter, as after a vendor's bill"))
    .addArgument(new Argument("<scope>", "whose counter").choices(["source", "provider"]))
    .argument("<name>", "the row's name")
    .requiredOption("--delta <units>", "units to add; negative to take some away", whole(-1e12, 1e12))
    .option("--day <date>", "such as 2027-01-31 (default: today)")
    .option("--reason <text>", "why, for the history")
    .action(lazy(usage, "adjust"));
  aboutRows(add(program, "report", "calls, failures, latency and cost over time"), "only")
    .option("--from <date>", "the first day (default: 29 days before the last)")
    .option("--to <date>", "the last day (default: today)")
    .option("--by <columns>", "any of day, source and provider, or none", "day,provider")
    .option("--csv", "write CSV")
    .action(lazy(usage, "report"));
}

function addAlertCommands(program: Command): void {
  const group = add(program, "alerts", "list alerts, send one again, or test a channel");
  add(group, "list", "alerts and their delivery, newest first (the default)", true)
    .option("--type <type>", "such as threshold, exhausted or provider_down")
    .option("--source <name>", "only this source's")
    .addOption(new Option("--provider <name>", "only this provider's").conflicts("source"))
    .option("--limit <count>", "how many", whole(1, 500), 50)
    .option("--offset <count>", "skip this many", whole(0, 1e9))
    .action(lazy(alerts, "list"));
  add(group, "retry <id> [channel]", "send an alert again").action(lazy(alerts, "retry"));
  aboutRows(add(group, "test [channel]", "send a test alert through one channel, or all"), "to the contact of")
    .option("--mobile <number>", "to this mobile")
    .option("--email <address>", "to this address")
    .action(lazy(alerts, "test"));
}

function addVerifyCommand(program: Command): void {
  readsFile(
    add(program, "verify [file]", "check one person, or a CSV, xlsx or JSON file of people (paid)")
      .requiredOption("--source <name>", "the source that the calls count against")
      .optionsGroup("For one person:")
      .option("--name <name>", "the person's name")
      .option("--id-number <number>", "their ID number")
      .option("--mobile <number>", "their mobile, to check all three")
      .optionsGroup("For a file:")
      .option("-o, --out <file>", "where the results go (default: beside the file, as NAME.results.csv)")
      .option("--dry-run", "count the paid calls and list the invalid rows, and pay nothing")
      .option("-y, --yes", "do not ask before paying")
      .option("--concurrency <count>", "calls at once", whole(1, 1000), 8)
      .option("--ignore-mobile", "check name and ID number alone")
      .option("--restart", "forget earlier answers, and pay for every row again"),
  )
    .addHelpText("after", "\nRun the same command again to go on after a stop: answered rows are not paid for twice.")
    // The parser's messages repeat stray arguments, which here may be somebody's name or number.
    .configureOutput({
      outputError: (text, write) =>
        write(text.replace(/(unknown option '--?[a-z-]*).*'/is, "$1'").replace(/(too many arguments).*/s, "$1\n")),
    })
    .action(lazy(verify, "verify"));
}

export function createProgram(): Command {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const program = new Command("verimux")
    .description("Operate verimux: weights, limits, usage, alerts and identity checks.")
    .version(version)
    .option("--database <url>", "file:, postgresql:// or mysql:// (default: VERIMUX_DATABASE_URL, else ./verimux.db)")
    .option("--config <file>", "adapters and channels (default: verimux.config.mjs)")
    .option("--json", "print JSON, with fields as in the API")
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("Add --help to see how it is used.")
    .addHelpText("after", AFTERWORD)
    .exitOverride();

  add(program, "init", "write a configuration file and .env, and create the tables").action(lazy(setup, "init"));
  add(program, "migrate", "create or upgrade the tables")
    .option("--sql", "print the SQL, and run none")
    .addOption(new Option("--check", "change nothing; fail if the tables are not up to date").conflicts("sql"))
    .addOption(
      new Option("--from <version>", "print the SQL from this version on, without connecting")
        .argParser(whole(0, 10_000))
        .implies({ sql: true }),
    )
    .action(lazy(setup, "migrateTables"));
  add(program, "doctor", "check the database, schema, rows, adapters and channels").action(lazy(doctor, "doctor"));
  addRowCommands(program, "source", "the systems that make calls: weights and limits");
  addRowCommands(program, "provider", "the vendors: limits, prices and timeouts");
  addUsageCommands(program);
  addAlertCommands(program);
  add(program, "explain <source>", "who gets a source's calls now, and why any provider is out")
    .option("--sticky-key <key>", "for calls with this key")
    .action(lazy(status, "explain"));
  add(program, "jobs", "the running processes and their background jobs").action(lazy(status, "jobs"));
  addVerifyCommand(program);
  add(program, "console", "serve the web console until Ctrl-C")
    .option("--port <port>", "0 takes any free port", whole(0, 65_535))
    .option("--host <address>", "where to listen (default: loopback only)")
    .option("--token <token>", "default: VERIMUX_CONSOLE_TOKEN, else a new one")
    .action(lazy(serve, "serveConsole"));
  return program;
}
