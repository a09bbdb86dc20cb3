import { createHash, type Hash, randomBytes, scryptSync } from "node:crypto";
import type { FileIssue } from "../failure.js";
import type { Journal, Seal } from "./journal.js";
import type { People } from "./people.js";

const MAX_ISSUES = 20;

/** What is known of a file before anything is paid. */
export interface Survey {
  rows: number;
  invalid: number;
  /** Settled by earlier runs. */
  answered: number;
  toCheck: number;
  /** The first few. */
  issues: FileIssue[];
  seal: Seal;
  /** The journal is about other people than the rows now hold. */
  changed: boolean;
}

/** Slow and salted, since the ID number in a short file could be guessed from a plain hash. */
const digestOf = (hash: Hash, salt: string) => scryptSync(hash.digest(), salt, 16).toString("hex");

/** Only the people count, so a file may be saved again, have its invalid rows mended, or grow at its end. */
export async function survey(people: People, journal: Journal): Promise<Survey> {
  const earlier = journal.seal;
  const wasInvalid = new Set(earlier?.invalid);
  const [now, then] = [createHash("sha256"), createHash("sha256")];
  const invalid: number[] = [];
  const issues: FileIssue[] = [];
  let [rows, answered, lastRow] = [0, 0, 0];
  for await (const { row, person, issues: found } of people.rows()) {
    rows++;
    lastRow = row;
    if (!person) {
      if (invalid.push(row) <= MAX_ISSUES) issues.push(...found);
      continue;
    }
    const text = `${row}\t${person.name}\t${person.idNumber}\t${person.mobile ?? ""}\n`;
    now.update(text);
    if (earlier && row <= earlier.lastRow && !wasInvalid.has(row)) then.update(text);
    if (journal.isSettled(row)) answered++;
  }
  const salt = randomBytes(16).toString("hex");
  return {
    rows,
    invalid: invalid.length,
    answered,
    toCheck: rows - invalid.length - answered,
    issues,
    seal: { salt, digest: digestOf(now, salt), lastRow, invalid },
    changed: earlier !== undefined && digestOf(then, earlier.salt) !== earlier.digest,
  };
}
