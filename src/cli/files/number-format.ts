import { type Cell, textOf } from "./cells.js";

const TOKENS = /"[^"]*"|\[[^\]]*\]|[\\!_*].|general|g\/通用格式|e[+-]|./gis;

/** One section of a format, as the codes that place digits and the text that is shown beside them. */
interface Section {
  codes: string;
  words: string;
}

function sectionsOf(format: string): Section[] {
  let section = { codes: "", words: "" };
  const sections = [section];
  for (const [token] of format.matchAll(TOKENS)) {
    const literal = token.replace(/^["\\!]|"$/g, "");
    if (token === ";") {
      section = { codes: "", words: "" };
      sections.push(section);
    } else if (/^(general|g\/|e[+-]|@)/i.test(token)) section.codes += "0";
    else if (/^[0#?,.%]$/.test(token)) section.codes += token;
    // A point that is only text, as in 0!.0000"万", moves the visible one.
    else if (literal === ".") section.codes += "!";
    else if (!/^[[_*]/.test(token)) section.words += literal.replace(/[^\p{L}%‰/]/gu, "");
  }
  return sections;
}

/** The power of ten by which a section shrinks the stored number. */
function exponentOf({ codes }: Section): number {
  const thousands = /[0#](,+)[^0#]*$|[0#](,+)\./.exec(codes)?.slice(1).join("").length ?? 0;
  const shifted = /^[^!]*!([0#]+)[^!]*$/.exec(codes)?.[1]?.length ?? 0;
  return 3 * thousands + shifted - (codes.includes("%") ? 2 : 0);
}

/**
 * Reads numbers that have this format. A format can add a unit, or show 50000 as `5万` and 0.8 as `80%`: the cell then
 * becomes that text, unrounded. Where what is shown and what is stored may differ in meaning, the cell is faulty.
 */
export function formatReader(format: string): (value: number) => Cell {
  const sections = sectionsOf(format).map((section) => {
    const exponent = exponentOf(section);
    const unit = (section.codes.includes("%") ? "%" : "") + (/\p{L}|[%‰]/u.test(section.words) ? section.words : "");
    const isEmpty = !/[0#?]/.test(section.codes);
    return { exponent, unit, isEmpty };
  });
  const isConditional = /\[[<>=]/.test(format) && sections.some(({ exponent, unit }) => exponent !== 0 || unit);
  return (value) => {
    const section = sections[value === 0 ? 2 : value < 0 ? 1 : 0] ?? sections[0];
    if (!section) return value;
    const { exponent, unit, isEmpty } = section;
    if (isConditional || isEmpty || (exponent !== 0 && !unit)) {
      return { text: textOf(value), fault: "is shown as something else by its number format: set that to General" };
    }
    return unit ? textOf(value / 10 ** exponent) + unit : value;
  };
}
