import { strToU8, zipSync } from "fflate";

const MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"';
const TYPES = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

const escaped = (text) => text.replace(/[<&"]/g, (character) => `&#${character.charCodeAt(0)};`);

const relations = (pairs) =>
  `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">${pairs
    .map(([type, target], id) => `<Relationship Id="r${id}" Type="${TYPES}/${type}" Target="${target}"/>`)
    .join("")}</Relationships>`;

/**
 * The bytes of a workbook, with what writing libraries leave out. A sheet is `{ name, state, chart, rows, merges }`,
 * with `attributes` by row number, and XML to go `before` the rows, among them (`more`) or `after` them. A cell is a
 * value, `{ value, format, struck }`, or `{ xml, type }`.
 */
export function workbook(...sheets) {
  const strings = [];
  const formats = [];
  const styles = ['<xf numFmtId="0" fontId="0"/>'];

  function cellXml(cell, place) {
    if (cell === null) return "";
    const { value, format, struck, xml, type } = typeof cell === "object" ? cell : { value: cell };
    if (xml) return `<c r="${place}"${type ? ` t="${type}"` : ""}>${xml}</c>`;
    const id = format ? 163 + formats.push(format) : 0;
    const style = format || struck ? styles.push(`<xf numFmtId="${id}" fontId="${struck ? 1 : 0}"/>`) - 1 : 0;
    if (typeof value === "number") return `<c r="${place}" s="${style}"><v>${value}</v></c>`;
    return `<c r="${place}" s="${style}" t="s"><v>${strings.push(`<si><t>${escaped(value)}</t></si>`) - 1}</v></c>`;
  }

  function sheetXml({ chart, rows = [], merges = [], attributes = {}, before = "", more = "", after = "" }) {
    if (chart) return `<chartsheet ${MAIN}/>`;
    const data = rows.map((cells, index) => {
      const row = index + 1;
      const inner = cells.map((cell, column) => cellXml(cell, String.fromCharCode(65 + column) + row));
      return `<row r="${row}" ${attributes[row] ?? ""}>${inner.join("")}</row>`;
    });
    const merged = `<mergeCells>${merges.map((range) => `<mergeCell ref="${range}"/>`).join("")}</mergeCells>`;
    return `<worksheet ${MAIN}>${before}<sheetData>${data.join("")}${more}</sheetData>${merged}${after}</worksheet>`;
  }

  const kinds = sheets.map(({ chart }) => (chart ? "chartsheet" : "worksheet"));
  const paths = kinds.map((kind, index) => `${kind}s/sheet${index}.xml`);
  const tabs = sheets.map(
    ({ name, state = "visible" }, id) => `<sheet name="${name ?? id}" sheetId="${id}" state="${state}" r:id="r${id}"/>`,
  );
  const parts = {
    ...Object.fromEntries(sheets.map((sheet, index) => [`xl/${paths[index]}`, sheetXml(sheet)])),
    "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>',
    "_rels/.rels": relations([["officeDocument", "xl/workbook.xml"]]),
    "xl/workbook.xml": `<workbook ${MAIN} xmlns:r="${TYPES}"><sheets>${tabs.join("")}</sheets></workbook>`,
    "xl/_rels/workbook.xml.rels": relations([
      ...kinds.map((kind, index) => [kind, paths[index]]),
      ["sharedStrings", "sharedStrings.xml"],
      ["styles", "styles.xml"],
    ]),
    "xl/sharedStrings.xml": `<sst ${MAIN}>${strings.join("")}</sst>`,
    "xl/styles.xml": `<styleSheet ${MAIN}><numFmts>${formats
      .map((code, index) => `<numFmt numFmtId="${164 + index}" formatCode="${escaped(code)}"/>`)
      .join("")}</numFmts><fonts><font/><font><strike/></font></fonts><cellXfs>${styles.join("")}</cellXfs>
      <dxfs><dxf><font><strike/></font></dxf></dxfs></styleSheet>`,
  };
  return zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)])), { level: 1 });
}
