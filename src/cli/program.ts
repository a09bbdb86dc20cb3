import { existsSync, readFileSync } from "node:fs";
import { Command, Option } from "commander";
import { addAlertCommands } from "./commands/alerts.js";
import { addCallCommands } from "./commands/calls.js";
import { addConsoleCommand } from "./commands/console.js";
import { addDoctorCommand } from "./commands/doctor.js";
import { addExplainCommand } from "./commands/explain.js";
import { addJobsCommand } from "./commands/jobs.js";
import { addKeyCommands } from "./commands/keys.js";
import { addReportCommand } from "./commands/report.js";
import { addRowCommands } from "./commands/rows.js";
import { addServeCommand } from "./commands/serve.js";
import { addSetupCommands } from "./commands/setup.js";
import { addStatusCommand } from "./commands/status.js";
import { addUsageCommands } from "./commands/usage.js";
import { addVerifyCommand } from "./commands/verify.js";

/** In the order of the help. */
const COMMANDS = [
  addSetupCommands,
  addDoctorCommand,
  addStatusCommand,
  addRowCommands,
  addUsageCommands,
  addReportCommand,
  addCallCommands,
  addAlertCommands,
  addExplainCommand,
  addJobsCommand,
  addVerifyCommand,
  addConsoleCommand,
  addServeCommand,
  addKeyCommands,
];

const AFTERWORD = `
It reads VERIMUX_DATABASE_URL and ./.env. Commands that need adapters,
channels or the secret also load the configuration file.

Examples:
  verimux providers close A
  verimux sources set checkout --weights A:30,B:90 --daily-limit 10,000
  verimux sources import sources.xlsx --dry-run
  verimux verify people.csv --source checkout

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 the person is not a match,
4 a file is unfinished (run it again), 5 a file has invalid rows,
6 the status is degraded, 7 it is down, 130 Ctrl-C.`;

export function createProgram(): Command {
  const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const program = new Command("verimux")
    .description("Operate verimux: weights, limits, usage, alerts and identity checks.")
    .version(version)
    .option("--database <url>", "file:, postgresql:// or mysql:// (default: VERIMUX_DATABASE_URL, else ./verimux.db)")
    .option("--config <file>", "adapters and channels (default: verimux.config.mjs)")
    .option("--json", "print JSON, with fields as in the API")
    .addOption(
      new Option("--language <code>", "of the reasons for refused values (default: the system's)").choices([
        "en",
        "zh",
      ]),
    )
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("Add --help to see how it is used.")
    .addHelpText("after", AFTERWORD)
    .hook("preAction", () => {
      if (existsSync(".env")) process.loadEnvFile();
    })
    .exitOverride();
  for (const addTo of COMMANDS) addTo(program);
  return program;
}
