import { type IdentityInput, identityInput } from "../../index.js";
import type { FileIssue } from "../failure.js";
import { type Cell, digitsOf, faultOf, isBlank, isNone } from "../files/cells.js";
import type { GridRow } from "../files/grid.js";
import { headersOf } from "../files/header.js";
import { badFile } from "../files/input.js";
import { type Expected, type Sheet, shapeFault } from "../files/sheet.js";

const words = (text: string) => text.split(", ");

const SPELLINGS = {
  name: words("name, full name, real name, 姓名, 名字, 真实姓名, 客户姓名, 用户姓名, 员工姓名"),
  idNumber: words(
    "id number, id no, id card, id card no, id card number, identity number, identity card, national id, " +
      "身份证, 身份证号, 身份证号码, 身份证件号, 身份证件号码, 证件号, 证件号码, 公民身份号码, 身份證號, 身份證號碼",
  ),
  mobile: words(
    "mobile, mobile number, mobile phone, phone, phone number, " +
      "手机, 手机号, 手机号码, 移动电话, 电话, 电话号码, 联系电话, 手機, 手機號碼",
  ),
};

/** Under such a group or remark, a name or a mobile is somebody else's. */
const OTHER_PERSON = /紧急|担保|配偶|家属|亲属|家长|监护|推荐人|经办|emergency|next of kin|spouse|guardian|guarantor/;
/** Spreadsheets keep 15 digits of a number, and write zeros for the rest. */
const ROUNDED = /^\d{15}0+$/;
const DIGITS_LOST = "ends in zeros like others in its column, whose digits were lost: keep the column as text";

export function expectedPeople({ ignoreMobile }: { ignoreMobile?: boolean }): Expected {
  const headers = headersOf({ ...SPELLINGS, ...(ignoreMobile && { mobile: [] }) });
  return { headers, example: "name, id_number (or 姓名, 身份证号)", ignored: OTHER_PERSON };
}

/** A row with either a person who can be sent, or what is wrong. */
export type PersonRow = Pick<GridRow, "row" | "cells"> &
  ({ person: IdentityInput; issues?: undefined } | { person?: undefined; issues: FileIssue[] });

export interface People extends Pick<Sheet, "header" | "leftOut"> {
  /** The headers of the columns that are sent. */
  checked: string[];
  /** Only a count: in a filled-in form, what looks like the other headers is a person's details. */
  others: number;
  rows(): AsyncGenerator<PersonRow>;
}

function elementOf(element: string, cell: Cell): unknown {
  if (element === "name") return isNone(cell) || cell === "NaN" || cell === "undefined" ? "" : (cell ?? "");
  // A number is passed on as one, to be refused: it cannot hold so many digits.
  return element !== "mobile" && typeof cell === "number" ? cell : digitsOf(cell);
}

function readPerson(sheet: Sheet, { row, cells }: GridRow): PersonRow {
  const { header, columns } = sheet;
  // Some programs end every row with a separator.
  const padded = cells.length > header.length && cells.slice(header.length).every(isBlank);
  const misshapen = padded ? undefined : shapeFault(sheet, cells.length);
  if (misshapen) return { row, cells, issues: [{ row, message: misshapen }] };
  const values: Record<string, unknown> = {};
  for (const [element, { index, title }] of columns) {
    const fault = faultOf(cells[index]);
    if (fault) return { row, cells, issues: [{ row, column: title, message: fault }] };
    values[element] = elementOf(element, cells[index]);
  }
  const { data: person, error } = identityInput.safeParse(values);
  if (person) return { row, cells, person };
  const issues = error.issues.map(({ path, message }) => ({
    row,
    column: columns.get(String(path[0]))?.title,
    message,
  }));
  return { row, cells, issues };
}

/** One rounded number in ten passes its check digit by chance. So those that end in zeros are judged together. */
async function isRounded(sheet: Sheet, element: string): Promise<boolean> {
  const { index = -1, title } = sheet.columns.get(element) ?? {};
  let [passing, failing] = [0, 0];
  for await (const row of sheet.rows()) {
    if (!ROUNDED.test(digitsOf(row.cells[index]))) continue;
    if (readPerson(sheet, row).issues?.some(({ column }) => column === title)) failing++;
    else passing++;
  }
  return failing >= passing;
}

export function peopleOf(sheet: Sheet): People {
  const { name, header, columns, unknown, leftOut } = sheet;
  if (!columns.has("name")) throw badFile(`${name} has no column of names. Head it "name" or "姓名".`);
  if (!columns.has("idNumber"))
    throw badFile(`${name} has no column of ID numbers. Head it "id_number" or "身份证号".`);
  const rounded = new Map<string, boolean>();

  async function* rows(): AsyncGenerator<PersonRow> {
    for await (const next of sheet.rows()) {
      let read = readPerson(sheet, next);
      const { row, cells } = read;
      for (const [element, { index, title }] of columns) {
        if (!read.person || !ROUNDED.test(digitsOf(cells[index]))) continue;
        if (!rounded.has(element)) rounded.set(element, await isRounded(sheet, element));
        if (rounded.get(element)) read = { row, cells, issues: [{ row, column: title, message: DIGITS_LOST }] };
      }
      yield read;
    }
  }

  return { header, leftOut, checked: Array.from(columns.values(), ({ title }) => title), others: unknown.length, rows };
}
