/** A made-up, well-formed ID number for each index below 300,000. */
export function idNumberOf(index) {
  const body = `110105${1800 + Math.floor(index / 2000)}0${1 + (Math.floor(index / 1000) % 2)}15${String(index % 1000).padStart(3, "0")}`;
  const sum = [...body].reduce((total, digit) => ((total + Number(digit)) * 2) % 11, 0);
  return body + "10X98765432"[sum];
}

export const peopleCsv = (count) =>
  `name,id_number\n${Array.from({ length: count }, (_, index) => `测试,${idNumberOf(index)}\n`).join("")}`;
