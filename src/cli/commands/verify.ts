import { existsSync } from "node:fs";
import type { Command } from "commander";
import { withVerifier } from "../context.js";
import { EXIT, isVerimuxError, Mistake } from "../failure.js";
import { action, addCommand, whole, withFileOptions } from "../options.js";
import { present, sayTable } from "../output.js";
import { flagOf, say } from "../text.js";
import type { BatchOptions } from "../verify/file.js";

interface VerifyOptions extends BatchOptions {
  name?: string;
  idNumber?: string;
  mobile?: string;
}

const HOW = "Give a file, or --name and --id-number.";

async function verifyOne(options: VerifyOptions): Promise<void> {
  const { source, name, idNumber, mobile } = options;
  if (name === undefined || idNumber === undefined) throw new Mistake("USAGE", HOW);
  // Ignoring --dry-run would spend money that the user meant to keep.
  const stray = (["dryRun", "out", "restart", "ignoreMobile"] as const).find((option) => options[option]);
  if (stray) throw new Mistake("USAGE", `${flagOf(stray)} is for a file. Nothing was sent.`);

  const result = await withVerifier(options, (verifier) => verifier.verify({ source, name, idNumber, mobile })).catch(
    (error) => {
      if (!isVerimuxError(error) || error.code !== "UNKNOWN_SOURCE") throw error;
      throw Object.assign(error, { message: 'No source has that name. "verimux sources list" shows them.' });
    },
  );
  if (result.outcome !== "match") process.exitCode = EXIT.noMatch;
  present(options, result, () => {
    const { outcome, provider, attempts, cached, requestId } = result;
    say(outcome, "", `Answered by ${provider}${cached ? ", from the cache" : ""}. Request ${requestId}`);
    const cells = attempts.map((it) => [it.provider, it.result, it.billed, Math.round(it.durationMs)]);
    if (cells.length > 0) sayTable(["provider", "result", "billed", "ms"], cells);
  });
}

async function verify(options: VerifyOptions, file?: string): Promise<void> {
  if (file === undefined) return verifyOne(options);
  if ((options.name ?? options.idNumber ?? options.mobile) !== undefined) {
    throw new Mistake("USAGE", `${HOW} Put quotes around a name that has a space.`);
  }
  // With no extension it may be a name or a number in the wrong place, which must not be repeated.
  if (!/^-$|\.[a-z]{3,4}$/i.test(file) && !existsSync(file))
    throw new Mistake("NOT_FOUND", `There is no such file. ${HOW}`);
  const { verifyFile } = await import("../verify/file.js");
  return verifyFile(options, file);
}

export function addVerifyCommand(program: Command): void {
  withFileOptions(
    addCommand(program, "verify [file]", "check one person, or a CSV, xlsx or JSON file of people (paid)")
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
    .action(action(verify));
}
