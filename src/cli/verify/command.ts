import { existsSync } from "node:fs";
import { withVerifier } from "../context.js";
import { EXIT, isVerimuxError, Mistake } from "../failure.js";
import { present, sayTable } from "../output.js";
import { flagOf } from "../rows/fields.js";
import { say } from "../text.js";
import { type BatchOptions, verifyFile } from "./file.js";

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

export async function verify(options: VerifyOptions, file?: string): Promise<void> {
  if (file === undefined) return verifyOne(options);
  if ((options.name ?? options.idNumber ?? options.mobile) !== undefined) {
    throw new Mistake("USAGE", `${HOW} Put quotes around a name that has a space.`);
  }
  // With no extension it may be a name or a number in the wrong place, which must not be repeated.
  if (!/^-$|\.[a-z]{3,4}$/i.test(file) && !existsSync(file))
    throw new Mistake("NOT_FOUND", `There is no such file. ${HOW}`);
  return verifyFile(options, file);
}
