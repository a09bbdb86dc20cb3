import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import type { ProductRequest } from "../../index.js";
import { library, withVerifier } from "../context.js";
import { EXIT, isVerimuxError, Mistake } from "../failure.js";
import { action, addCommand, whole, withFileOptions } from "../options.js";
import { caveatOf, present, sayTable } from "../output.js";
import { flagOf, say } from "../text.js";
import type { BatchOptions } from "../verify/file.js";

interface VerifyOptions extends BatchOptions {
  name?: string;
  idNumber?: string;
  mobile?: string;
  cardNumber?: string;
  subject?: string;
}

const HOW = "Give a file, or --name and --id-number.";

async function verifyOne(options: VerifyOptions): Promise<void> {
  const { source, product, name, idNumber, mobile, cardNumber, subject } = options;
  if (name === undefined || (idNumber ?? product) === undefined) throw new Mistake("USAGE", HOW);
  // Ignoring --dry-run would spend money that the user meant to keep.
  const stray = (["dryRun", "out", "restart", "ignoreMobile"] as const).find((option) => options[option]);
  if (stray) throw new Mistake("USAGE", `${flagOf(stray)} is for a file. Nothing was sent.`);

  // The library says which elements are missing or too many.
  const request = { source, product, name, idNumber, mobile, cardNumber } as ProductRequest;
  const result = await withVerifier(options, (verifier) => verifier.verify(request, { subject })).catch((error) => {
    if (!isVerimuxError(error) || error.code !== "UNKNOWN_SOURCE") throw error;
    throw Object.assign(error, { message: 'No source has that name. "verimux sources list" shows them.' });
  });
  if (result.outcome !== "match") process.exitCode = EXIT.noMatch;
  present(options, result, () => {
    const { outcome, provider, attempts, cached, requestId } = result;
    say(
      outcome,
      "",
      `${result.product}, answered by ${provider}${cached ? ", from the cache" : ""}. Request ${requestId}`,
    );
    const caveat = caveatOf(result);
    if (caveat) say(caveat);
    const cells = attempts.map((it) => [it.provider, it.result, it.billed, Math.round(it.durationMs)]);
    if (cells.length > 0) sayTable(["provider", "result", "billed", "ms"], cells);
  });
}

async function verify(options: VerifyOptions, file?: string): Promise<void> {
  const { PRODUCTS } = await library();
  if (options.product !== undefined && !Object.hasOwn(PRODUCTS, options.product)) {
    throw new Mistake("USAGE", `--product takes ${Object.keys(PRODUCTS).join(", ")}.`);
  }
  if (file === undefined) return verifyOne(options);
  if ((options.name ?? options.idNumber ?? options.mobile ?? options.cardNumber) !== undefined) {
    throw new Mistake("USAGE", `${HOW} Put quotes around a name that has a space.`);
  }
  if (options.subject !== undefined) throw new Mistake("USAGE", "--subject is for one person. Nothing was sent.");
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
      .option("--product <name>", "what to check, such as card_3 (default: id_2, or mobile_3 given a mobile)")
      .optionsGroup("For one person:")
      .option("--name <name>", "the person's name")
      .option("--id-number <number>", "their ID number")
      .option("--mobile <number>", "their mobile")
      .option("--card-number <number>", "their bank card's number")
      .option("--subject <subject>", 'your own reference, by which "verimux calls" finds the call')
      .optionsGroup("For a file:")
      .option("-o, --out <file>", "where the results go (default: beside the file, as NAME.results.csv)")
      .option("--dry-run", "count the paid calls and list the invalid rows, and pay nothing")
      .option("-y, --yes", "do not ask before paying")
      .option("--concurrency <count>", "calls at once", whole(1, 1000), 8)
      .addOption(new Option("--ignore-mobile", "check name and ID number alone").conflicts("product"))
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
