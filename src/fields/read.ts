import type { FieldKind } from "./field.js";
import type { FieldValue } from "./rows.js";

const FLAGS = new Map([
  ..."1 true t yes y on open enabled 是 开 开启 启用".split(" ").map((word) => [word, true] as const),
  ..."0 false f no n off closed disabled 否 关 关闭 停用 禁用".split(" ").map((word) => [word, false] as const),
]);
const GROUPED = /^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/;

const ungrouped = (text: string) => (GROUPED.test(text) ? text.replaceAll(",", "") : text);
/** A Chinese keyboard types the full stop as `。`. */
const dotted = (text: string) => text.replaceAll("。", ".");
const amount = (text: string) => dotted(text).replace(/^[¥$€£] ?(?=\d)|(?<=\d) ?元$/g, "");
const whole = (text: string) => (/^\d+$/.test(ungrouped(text)) ? Number(ungrouped(text)) : text);

/** Each is given the text without its full-width forms. The other kinds are kept as they were typed. */
const READERS: Partial<Record<FieldKind, (text: string) => FieldValue>> = {
  flag: (text) => FLAGS.get(text.toLowerCase()) ?? text,
  whole,
  percent: (text) => whole(text.replace(/(?<=\d) ?%$/, "")),
  choice: (text) => text.toLowerCase(),
  phone: (text) => text,
  zone: (text) => text,
  email: dotted,
  // No call costs thousands, so a comma in a price is more likely a decimal one, and is left to be refused.
  price: amount,
  budget: (text) => ungrouped(amount(text)),
};

/**
 * A field's value from what a person typed, such as `１０,０００`, `80%` or `¥0.25`. Blank text gives null. Text that
 * cannot be read comes back as text, which `checkField` and `set` refuse with the cause.
 */
export function readField({ kind }: { kind: FieldKind }, typed: string): FieldValue {
  const text = typed.trim();
  return text === "" ? null : (READERS[kind]?.(text.normalize("NFKC")) ?? text);
}
