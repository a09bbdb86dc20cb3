import { createHash, type Hash, randomBytes, scryptSync } from "node:crypto";
import type { FileIssue } from "../failure.js";
import type { Fingerprint, Journal } from "./journal.js";
import type { PeopleTable } from "./people.js";

const MAX_ISSUES = 20;

/** What is known of a file before anything is paid. */
export interface Preview {
  rows: number;
  /** Not among `rows`: hidden rows, totals and the like. */
  leftOut: number;
  invalid: number;
  /** Settled by earlier runs. */
  answered: number;
  toCheck: number;
  /** `toCheck` by product. */
  products: Record<string, number>;
  /** The first few. */
  issues: FileIssue[];
  fingerprint: Fingerprint;
  /** The journal is about other people than the rows now hold. */
  changed: boolean;
}

/** Slow and salted, since the ID number in a short file could be guessed from a plain hash. */
const digestOf = (hash: Hash, salt: string) => scryptSync(hash.digest(), salt, 16).toString("hex");

/** Only the people count, so a file may be saved again, have its invalid rows mended, or grow at its end. */
export async function preview(people: PeopleTable, journal: Journal): Promise<Preview> {
  const earlier = journal.fingerprint;
  const wasInvalid = new Set(earlier?.invalid);
  const [now, then] = [createHash("sha256"), createHash("sha256")];
  const invalid: number[] = [];
  const issues: FileIssue[] = [];
  const products: Record<string, number> = {};
  let [rows, answered, lastRow] = [0, 0, 0];
  for await (const { row, person, issues: found } of people.rows()) {
    rows++;
    lastRow = row;
    if (!person) {
      if (invalid.push(row) <= MAX_ISSUES) issues.push(...found);
      continue;
    }
    const { product, name, idNumber = "", mobile = "", cardNumber } = person;
    const text = `${row}\t${name}\t${idNumber}\t${mobile}${cardNumber ? `\t${cardNumber}` : ""}\n`;
    now.update(text);
    if (earlier && row <= earlier.lastRow && !wasInvalid.has(row)) then.update(text);
    if (journal.isSettled(row)) answered++;
    else products[product] = (products[product] ?? 0) + 1;
  }
  const salt = randomBytes(16).toString("hex");
  return {
    rows,
    leftOut: people.leftOut.size,
    invalid: invalid.length,
    answered,
    toCheck: rows - invalid.length - answered,
    products,
    issues,
    fingerprint: { salt, digest: digestOf(now, salt), lastRow, invalid: [...invalid, ...people.leftOut.keys()] },
    changed: earlier !== undefined && digestOf(then, earlier.salt) !== earlier.digest,
  };
}
