import { DAY_MS } from "../time.js";

/** Why a value cannot be sent. It never repeats the value. */
export class RuleFailure {
  constructor(readonly cause: string) {}
}

const MAX_NAME_LENGTH = 100;
/** For any field as it was typed, padding included. Nothing longer is looked at. */
const MAX_TYPED_LENGTH = 256;
const TOO_LONG = new RuleFailure(`is longer than ${MAX_TYPED_LENGTH} characters`);
const EMPTY = new RuleFailure("is empty");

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
const NAME_FAULTS: [RegExp, string][] = [
  [/\p{Cc}/u, "holds a control character, such as a tab or a line break"],
  [/[\p{Cs}\ufffd?？]|锟斤拷|[ä-é][¡-¶¸-¿]/u, "is garbled: it was cut short or read in the wrong encoding"],
  [/[\u2e80-\u2fdf]/, "holds a radical that only looks like a character, as text copied from a PDF does: retype it"],
  [/\d{6}/, "holds a long number: check that the fields are not swapped"],
  [new RegExp(`[^\\p{L}\\p{M}${HAN}\\d ·.,'’-]`, "u"), "holds a symbol that no name has"],
];

/** Never normalises: NFC and NFKC rewrite characters that real names have, and the database compares by code. */
export function cleanName(typed: string): string | RuleFailure {
  if (PLAIN_NAME.test(typed) && !typed.includes("锟")) return typed;
  if (typed.length > MAX_TYPED_LENGTH) return TOO_LONG;
  const name = typed
    .replace(INVISIBLE, "")
    .trim()
    .replace(/\p{Zs}+/gu, " ")
    .replace(COMMA, ",")
    .replace(DOTS, "·")
    .replace(STOP_IN_HAN, "·")
    .replace(SPACE_IN_HAN, "");
  if (name === "") return EMPTY;
  if ([...name].length > MAX_NAME_LENGTH) return new RuleFailure(`is longer than ${MAX_NAME_LENGTH} characters`);
  const fault = NAME_FAULTS.find(([pattern]) => pattern.test(name));
  if (fault) return new RuleFailure(fault[1]);
  if (!LETTER.test(name)) return new RuleFailure("holds no letter or Chinese character");
  const isChinese = HAS_HAN.test(name);
  if (isChinese && /\d/.test(name)) return new RuleFailure("holds a digit, which no Chinese name has");
  const strayEnd = isChinese ? /^\p{P}|\p{P}$/u : /^·|·$/;
  return strayEnd.test(name) ? new RuleFailure("starts or ends with punctuation") : name;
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
const DIGITS_LOST = "digits were lost, as spreadsheets do to long numbers: keep the column as text";

function shapeFault(id: string): RuleFailure {
  if (id === "") return EMPTY;
  if (/^\d[\d.,]*E\+?\d+$/.test(id)) return new RuleFailure(`is in scientific notation: ${DIGITS_LOST}`);
  if (/^\d{15}$/.test(id))
    return new RuleFailure("has 15 digits, as the lapsed first cards did: give the 18-character one");
  return new RuleFailure("must be 18 characters: 17 digits, then a digit or X");
}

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

export function cleanIdNumber(typed: string): string | RuleFailure {
  let id = typed;
  if (!ID_SHAPE.test(id)) {
    if (typed.length > MAX_TYPED_LENGTH) return TOO_LONG;
    id = bareNumber(typed).toUpperCase().replace(/×$/, "X");
    if (!ID_SHAPE.test(id)) return shapeFault(id);
  }
  if (!hasCheckCharacter(id)) {
    const cause = id.endsWith("000") ? `it ends in zeros, so probably ${DIGITS_LOST}` : "a digit is mistyped";
    return new RuleFailure(`has the wrong check digit: ${cause}`);
  }
  if (!ID_AREA.test(id)) return new RuleFailure("starts with no known province code");
  return hasBirthDate(id) ? id : new RuleFailure("holds an impossible date of birth");
}

const MOBILE = /^1[3-9]\d{9}$/;

/** A blank form field or a null column means that there is no mobile to check. */
export function cleanMobile(typed: string | null): string | undefined | RuleFailure {
  if (typed === null) return undefined;
  if (MOBILE.test(typed)) return typed;
  if (typed.length > MAX_TYPED_LENGTH) return TOO_LONG;
  if (typed.replace(INVISIBLE, "").trim() === "") return undefined;
  const mobile = bareNumber(typed)
    .replace(/[().]/g, "")
    .replace(/^(\+|00)?86/, "");
  return MOBILE.test(mobile) ? mobile : new RuleFailure("must be a mainland mobile number: 11 digits, from 13 to 19");
}
