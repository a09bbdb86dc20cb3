import type { Issue } from "../errors.js";
import type { INPUT_WORDS } from "../fields/input-words.js";
import { issueOf } from "../fields/issues.js";
import type { ElementName } from "../product.js";
import { DAY_MS } from "../time.js";

type InputCode = keyof typeof INPUT_WORDS;

/** Why a value cannot be sent. */
export class InputFault {
  constructor(
    readonly code: InputCode,
    readonly values: Issue["values"] = {},
  ) {}

  at(field: string): Issue {
    return issueOf(field, this.code, this.values);
  }
}

const MAX_NAME_LENGTH = 100;
/** For any field as it was typed, padding included. Nothing longer is looked at. */
const MAX_TYPED_LENGTH = 256;

/** What comes along unseen when text is copied, such as zero-width spaces and fillers. A Chinese glyph's selector stays. */
const INVISIBLE = /(?![\ufe00-\ufe02\u{E0100}-\u{E01EF}])[\p{Cf}\p{Default_Ignorable_Code_Point}]/gu;

/** Private-use codes, and planes 2 and 3 whole: the police database has rare characters that Node may not know. */
const HAN = String.raw`\p{Script=Han}\p{Co}\u{20000}-\u{3FFFD}`;
const PLAIN_NAME = /^[\u4e00-\u9fff]{1,20}$/;
const DOTS = / ?(?:[·•・･‧∙⋅\u0387●] ?)+/g;
const STOP_IN_HAN = new RegExp(`(?<=[${HAN}]\\p{M}?) ?(?:[·.．。｡\ufe52\u2024] ?)+(?=[${HAN}])`, "gu");
const COMMA = /[，\ufe50]/g;
const HAS_HAN = new RegExp(`[${HAN}]`, "u");
const SPACE_IN_HAN = new RegExp(`(?<=[${HAN}]\\p{M}?) (?=[${HAN}])`, "gu");
const LETTER = new RegExp(`[\\p{L}${HAN}]`, "u");
const NAME_FAULTS: [RegExp, InputCode][] = [
  [/\p{Cc}/u, "name_control"],
  [/[\p{Cs}\ufffd?？]|锟斤拷|[ä-é][¡-¶¸-¿]/u, "name_garbled"],
  [/[\u2e80-\u2fdf]/, "name_radical"],
  [/\d{6}/, "name_long_number"],
  [new RegExp(`[^\\p{L}\\p{M}${HAN}\\d ·.,'’-]`, "u"), "name_symbol"],
];

/** Never normalises: NFC and NFKC rewrite characters that real names have, and the database compares by code. */
function cleanName(typed: string): string | InputFault {
  if (PLAIN_NAME.test(typed) && !typed.includes("锟")) return typed;
  const name = typed
    .replace(INVISIBLE, "")
    .trim()
    .replace(/\p{Zs}+/gu, " ")
    .replace(COMMA, ",")
    .replace(DOTS, "·")
    .replace(STOP_IN_HAN, "·")
    .replace(SPACE_IN_HAN, "");
  if ([...name].length > MAX_NAME_LENGTH) return new InputFault("over_length", { max: MAX_NAME_LENGTH });
  const fault = NAME_FAULTS.find(([pattern]) => pattern.test(name));
  if (fault) return new InputFault(fault[1]);
  if (!LETTER.test(name)) return new InputFault("name_no_letter");
  const isChinese = HAS_HAN.test(name);
  if (isChinese && /\d/.test(name)) return new InputFault("name_digit");
  const strayEnd = isChinese ? /^\p{P}|\p{P}$/u : /^·|·$/;
  return strayEnd.test(name) ? new InputFault("name_punctuation") : name;
}

/** Full-width digits become ASCII; separators go, and the apostrophe that makes a spreadsheet cell text. */
const bareNumber = (typed: string) =>
  typed
    .normalize("NFKC")
    .replace(INVISIBLE, "")
    .replace(/[\s\p{Pd}]/gu, "")
    .replace(/^'/, "");

const ID_SHAPE = /^\d{17}[\dX]$/;
/** Provinces, residence permits (81 to 83) and permanent residents (9). Counties change, so they are not checked. */
const ID_AREA = /^(1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3]|9)/;
const ID_WEIGHTS = [7, 9, 10, 5, 8, 4, 2, 1, 6, 3, 7, 9, 10, 5, 8, 4, 2];
const SCIENTIFIC = /^\d[\d.,]*E\+?\d+$/i;

function hasCheckCharacter(id: string): boolean {
  const sum = ID_WEIGHTS.reduce((total, weight, index) => total + weight * (id.charCodeAt(index) - 48), 0);
  return id[17] === "10X98765432"[sum % 11];
}

function hasBirthDate(id: string): boolean {
  const date = Number(id.slice(6, 14));
  const [year, month, day] = [Math.floor(date / 10_000), Math.floor(date / 100) % 100, date % 100];
  if (year < 1800 || month < 1 || month > 12 || day < 1) return false;
  if (day <= 28 && year < 2020) return true;
  const born = Date.UTC(year, month - 1, day);
  // A day out of range spills into another month. China's date is ahead of UTC's.
  return born < Date.UTC(year, month) && born < Date.now() + DAY_MS;
}

function cleanIdNumber(typed: string): string | InputFault {
  const id = ID_SHAPE.test(typed) ? typed : bareNumber(typed).toUpperCase().replace(/×$/, "X");
  if (!ID_SHAPE.test(id)) {
    if (SCIENTIFIC.test(id)) return new InputFault("scientific_notation");
    return new InputFault(/^\d{15}$/.test(id) ? "id_15_digits" : "not_id_number");
  }
  if (!hasCheckCharacter(id)) return new InputFault(id.endsWith("000") ? "digits_lost" : "id_check_digit");
  if (!ID_AREA.test(id)) return new InputFault("id_province");
  return hasBirthDate(id) ? id : new InputFault("id_birth_date");
}

const MOBILE = /^1[3-9]\d{9}$/;

function cleanMobile(typed: string): string | InputFault {
  if (MOBILE.test(typed)) return typed;
  const mobile = bareNumber(typed)
    .replace(/[().]/g, "")
    .replace(/^(\+|00)?86/, "");
  return MOBILE.test(mobile) ? mobile : new InputFault("not_mobile");
}

const CARD = /^\d{12,19}$/;
/** A spreadsheet keeps 15 digits of a number, and makes zeros of the rest. */
const ROUNDED_CARD = /^\d{15}0{3,}$/;

function passesLuhn(card: string): boolean {
  const digits = [...card].reverse().map((digit, index) => Number(digit) * (index % 2 ? 2 : 1));
  return digits.reduce((sum, digit) => sum + (digit > 9 ? digit - 9 : digit), 0) % 10 === 0;
}

/** Some real UnionPay cards fail the Luhn check, so that alone refuses none. */
function cleanCardNumber(typed: string): string | InputFault {
  const card = CARD.test(typed) ? typed : bareNumber(typed);
  if (CARD.test(card)) return ROUNDED_CARD.test(card) && !passesLuhn(card) ? new InputFault("digits_lost") : card;
  if (SCIENTIFIC.test(card)) return new InputFault("scientific_notation");
  return new InputFault(/[*•●]/.test(card) ? "card_masked" : "not_card_number");
}

const CLEANERS = { name: cleanName, idNumber: cleanIdNumber, mobile: cleanMobile, cardNumber: cleanCardNumber };

/** An element as a vendor is to get it, from how a person typed it. */
export function cleanElement(element: ElementName, typed: unknown): string | InputFault {
  if (typed === undefined || typed === null) return new InputFault("missing");
  if (typeof typed !== "string") {
    const losesDigits = typeof typed === "number" && (element === "idNumber" || element === "cardNumber");
    return new InputFault(losesDigits ? "given_as_number" : "not_string");
  }
  if (typed.length > MAX_TYPED_LENGTH) return new InputFault("over_length", { max: MAX_TYPED_LENGTH });
  const cleaned = CLEANERS[element](typed);
  return typeof cleaned === "string" || typed.replace(INVISIBLE, "").trim() ? cleaned : new InputFault("blank");
}
