import { type ElementName, type Elements, PRODUCTS, type Product, parseProductInput } from "../../index.js";
import type { Globals } from "../context.js";
import type { FileIssue } from "../failure.js";
import { type Cell, digitsOf, faultOf, isBlank, isNone, plainText } from "../files/cells.js";
import type { GridRow } from "../files/grid.js";
import { headersOf } from "../files/header.js";
import { badFile } from "../files/input.js";
import { type Expected, type Sheet, shapeFault } from "../files/sheet.js";
import { worded } from "../output.js";
import { doubtOfOnePerson, NOT_TO_SEND } from "./whose.js";

const words = (text: string) => text.split(", ");

const SPELLINGS: Record<ElementName, string[]> = {
  name: words("name, full name, real name, 姓名, 名字, 真实姓名, 客户姓名, 用户姓名, 员工姓名"),
  idNumber: words(
    "id number, id no, id card, id card no, id card number, identity number, identity card, national id, " +
      "身份证, 身份证号, 身份证号码, 身份证件号, 身份证件号码, 证件号, 证件号码, 公民身份号码, 身份證號, 身份證號碼",
  ),
  mobile: words(
    "mobile, mobile number, mobile phone, phone, phone number, " +
      "手机, 手机号, 手机号码, 移动电话, 电话, 电话号码, 联系电话, 手機, 手機號碼",
  ),
  cardNumber: words(
    "card number, card no, bank card, bank card number, bank card no, bank account, bank account number, " +
      "卡号, 银行卡, 银行卡号, 银行卡号码, 银行卡卡号, 借记卡号, 银行账号, 银行帐号, 收款账号, 收款卡号, 銀行卡號",
  ),
};

/** As banks head them. Without a card, such a column may be about a company or another number. */
const BANK_SPELLINGS = {
  name: words(
    "cardholder, cardholder name, account name, account holder, 户名, 开户名, 持卡人, 持卡人姓名, 收款人, 收款人姓名, 收款户名",
  ),
  mobile: words("预留手机, 预留手机号, 预留手机号码, 银行预留手机号, 银行预留手机号码"),
};

const COLUMNS: Record<ElementName, { holds: string; titles: [string, string] }> = {
  name: { holds: "names", titles: ["name", "姓名"] },
  idNumber: { holds: "ID numbers", titles: ["id_number", "身份证号"] },
  mobile: { holds: "mobiles", titles: ["mobile", "手机号"] },
  cardNumber: { holds: "card numbers", titles: ["card_number", "银行卡号"] },
};

/** What a list has where a name is missing, repeated or masked. */
const NO_NAME =
  /^(同[上前]|未(知|填写?|实名)|不详|暂无|待(定|补充?)|匿名|unknown|ditto|\p{Script=Han}{1,2}(某+|[x×]+))$/u;
const PLACEHOLDER = "is a placeholder or a masked name. If it is real, check this person with --name";
/** Spreadsheets keep 15 digits of a number, and write zeros for the rest. */
const ROUNDED = /^\d{15}0+$/;
const DIGITS_LOST = "ends in zeros like others in its column, whose digits were lost: keep the column as text";

export interface PeopleOptions extends Globals {
  /** Without one, a row is `id_2`, or `mobile_3` if it has a mobile. */
  product?: Product;
  ignoreMobile?: boolean;
}

const requiredBy = (product: Product = "id_2"): readonly ElementName[] => PRODUCTS[product].elements;

export function expectedPeople({ product, ignoreMobile }: PeopleOptions): Expected {
  const required = requiredBy(product);
  const read: readonly string[] = product || ignoreMobile ? required : [...required, "mobile"];
  const known = [...headersOf(SPELLINGS), ...(product && PRODUCTS[product].isCard ? headersOf(BANK_SPELLINGS) : [])];
  const [english, chinese] = [0, 1].map((side) => required.map((element) => COLUMNS[element].titles[side]).join(", "));
  const headers = new Map(known.filter(([, element]) => read.includes(element)));
  return { headers, example: `${english} (or ${chinese})`, ignored: NOT_TO_SEND };
}

/** Cleaned details, with the product that they make. */
export type CleanPerson = Partial<Elements> & { product: Product };

/** A row with either a person who can be sent, or what is wrong. */
export type PersonRow = Pick<GridRow, "row" | "cells"> &
  ({ person: CleanPerson; issues?: undefined } | { person?: undefined; issues: FileIssue[] });

export interface PeopleTable extends Pick<Sheet, "header" | "leftOut"> {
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

function readPerson(sheet: Sheet, options: PeopleOptions, { row, cells }: GridRow): PersonRow {
  const { header, columns } = sheet;
  // Some programs end every row with a separator.
  const padded = cells.length > header.length && cells.slice(header.length).every(isBlank);
  const misshapen = padded ? undefined : shapeFault(sheet, cells.length);
  if (misshapen) return { row, cells, issues: [{ row, message: misshapen }] };
  const values: Record<string, unknown> = { product: options.product };
  for (const [element, { index, title }] of columns) {
    const isPlaceholder = element === "name" && NO_NAME.test(plainText(cells[index]));
    const fault = isPlaceholder ? PLACEHOLDER : faultOf(cells[index]);
    if (fault) return { row, cells, issues: [{ row, column: title, message: fault }] };
    values[element] = elementOf(element, cells[index]);
  }
  const parsed = parseProductInput(values);
  if (!parsed.issues) return { row, cells, person: { product: parsed.product, ...parsed.input } };
  const issues = parsed.issues.map((issue) => ({
    row,
    column: columns.get(issue.field)?.title,
    code: issue.code,
    message: worded(options, issue),
  }));
  return { row, cells, issues };
}

/** One rounded number in ten passes its check digit by chance. So those that end in zeros are judged together. */
async function isRounded(sheet: Sheet, options: PeopleOptions, element: string): Promise<boolean> {
  const { index = -1, title } = sheet.columns.get(element) ?? {};
  let [passing, failing] = [0, 0];
  for await (const row of sheet.rows()) {
    if (!ROUNDED.test(digitsOf(row.cells[index]))) continue;
    if (readPerson(sheet, options, row).issues?.some(({ column }) => column === title)) failing++;
    else passing++;
  }
  return failing >= passing;
}

export function peopleOf(sheet: Sheet, options: PeopleOptions): PeopleTable {
  const { name, header, columns, unknown, leftOut } = sheet;
  for (const element of requiredBy(options.product)) {
    const { holds, titles } = COLUMNS[element];
    if (!columns.has(element)) throw badFile(`${name} has no column of ${holds}. Head it "${titles.join('" or "')}".`);
  }
  const doubt = doubtOfOnePerson(sheet);
  const rounded = new Map<string, boolean>();

  async function* rows(): AsyncGenerator<PersonRow> {
    for await (const next of sheet.rows()) {
      let read = readPerson(sheet, options, next);
      // A file in which no row can be sent is better explained by its rows.
      if (read.person && doubt) throw badFile(doubt);
      const { row, cells } = read;
      for (const [element, { index, title }] of columns) {
        if (!read.person || !ROUNDED.test(digitsOf(cells[index]))) continue;
        if (!rounded.has(element)) rounded.set(element, await isRounded(sheet, options, element));
        if (rounded.get(element)) read = { row, cells, issues: [{ row, column: title, message: DIGITS_LOST }] };
      }
      yield read;
    }
  }

  return { header, leftOut, checked: Array.from(columns.values(), ({ title }) => title), others: unknown.length, rows };
}
