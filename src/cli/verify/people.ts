import { type IdentityInput, identityInput } from "../../index.js";
import type { FileIssue } from "../failure.js";
import { type Cell, digitsOf, isBlank, isNone, textOf } from "../files/cells.js";
import { badFile } from "../files/input.js";
import { columnsOf, headersOf, type Sheet, type SheetRow, shapeFault, withoutRemark } from "../files/sheet.js";

const words = (text: string) => text.split(", ");

export const PEOPLE = {
  headers: headersOf({
    name: words("name, full name, real name, 姓名, 名字, 真实姓名, 客户姓名, 用户姓名"),
    idNumber: words(
      "id number, id no, id card, id card no, id card number, identity number, identity card, national id, " +
        "身份证, 身份证号, 身份证号码, 身份证件号, 身份证件号码, 证件号, 证件号码, 公民身份号码, 身份證號, 身份證號碼",
    ),
    mobile: words(
      "mobile, mobile number, mobile phone, phone, phone number, 手机, 手机号, 手机号码, 电话, 电话号码, 联系电话",
    ),
  }),
  example: "name, id_number (or 姓名, 身份证号)",
};

/** A row with either a person who can be sent, or what is wrong. */
export type PersonRow = SheetRow &
  ({ person: IdentityInput; issues?: undefined } | { person?: undefined; issues: FileIssue[] });

export interface People {
  header: string[];
  /** The headers of the columns that are sent. */
  checked: string[];
  /** Only a count: in a filled-in form, what looks like the other headers is a person's details. */
  others: number;
  rows(): AsyncGenerator<PersonRow>;
}

export function peopleOf(sheet: Sheet, ignoreMobile = false): People {
  const { header } = sheet;
  const wanted = [...PEOPLE.headers].filter(([, field]) => !ignoreMobile || field !== "mobile");
  const { columns, unknown } = columnsOf(sheet, new Map(wanted));
  if (!columns.has("name")) throw badFile(`${sheet.name} has no column of names. Head it "name" or "姓名".`);
  if (!columns.has("idNumber")) {
    throw badFile(`${sheet.name} has no column of ID numbers. Head it "id_number" or "身份证号".`);
  }

  const titles = new Map([...columns].map(([field, index]) => [field, withoutRemark(header[index] ?? "")]));

  function read({ row, cells }: SheetRow): PersonRow {
    // Some programs end every row with a separator.
    const padded = cells.length > header.length && cells.slice(header.length).every(isBlank);
    const fault = padded ? undefined : shapeFault(sheet, cells.length);
    if (fault) return { row, cells, issues: [{ row, message: fault }] };
    const cell = (field: string): Cell => cells[columns.get(field) ?? -1];
    const [name, idNumber] = [cell("name"), cell("idNumber")];
    const { data: person, error } = identityInput.safeParse({
      name: isNone(name) || name === "NaN" || name === "undefined" ? "" : name,
      // A number is passed on as one, to be refused: it cannot hold 18 digits.
      idNumber: typeof idNumber === "number" ? idNumber : textOf(idNumber),
      mobile: digitsOf(cell("mobile")),
    });
    if (person) return { row, cells, person };
    const columnAt = (path: PropertyKey[]) => titles.get(String(path[0]));
    return { row, cells, issues: error.issues.map(({ path, message }) => ({ row, column: columnAt(path), message })) };
  }

  return {
    header,
    checked: [...titles.values()],
    others: unknown.length,
    async *rows() {
      for await (const row of sheet.rows()) yield read(row);
    },
  };
}
