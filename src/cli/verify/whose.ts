// A sheet of payouts or of pupils has several people in a row. One's name with another's number is a false mismatch.
import { plainText } from "../files/cells.js";
import { type FieldColumn, type Headers, keyOf } from "../files/header.js";
import type { Sheet } from "../files/sheet.js";
import { quote } from "../text.js";

const anyOf = (words: string) => words.trim().split(/\s+/).join("|");

/** Under such a group or remark, a name or a mobile is somebody else's, or not as the vendor holds it. */
export const NOT_TO_SEND = new RegExp(
  anyOf(`紧急 担保 配偶 家属 亲属 家长 监护 推荐人 经办 父 母亲 子女 妻 丈夫 拼音 英文 曾用
    pinyin emergency next.of.kin spouse guardian guarantor father mother parent wife husband`),
);

/** Says how to fill a column in. */
const INSTRUCTION = new RegExp(
  anyOf(`填 选 必须 请 不 位 字 格式 文本 空格 大写 小写 如 例 一致 \\d\\d
    required optional digit char text format example e\\.g`),
);
/** Sorts one person's details, and names nobody. */
const TOPIC = new RegExp(
  `^(${anyOf(`本人 个人 基本 基础 身份证? 证件 实名 真实 认证 核验 联系(方式)? 通讯 银行卡? 账户 卡 预留 常用 中文 大陆 国内 二代 其他
    信息 资料 情况 号码 own self personal basic identity id contact bank card account other chinese details? info(rmation)?`)})*$`,
);

/** What a header says besides its field, if that may be a person. `学生` and `学生信息` are the same one. */
const peopleIn = (texts: readonly string[], known: Headers) =>
  texts
    .flatMap((text) => plainText(text).split(/[,;、]/))
    .filter((part) => !INSTRUCTION.test(part) && !TOPIC.test(keyOf(part)) && !known.has(keyOf(part)))
    .map((part) =>
      keyOf(part).replace(/(基本|个人|账户|银行|证件|联系)?(信息|资料|方式|details|information|info)$/, ""),
    );

/** Why the columns to send may not all be about one person. */
export function doubtOfOnePerson({ name, columns, headers }: Sheet): string | undefined {
  const all = [...columns.values()];
  const named = ({ remarks, groups }: FieldColumn) => peopleIn([...remarks, ...groups], headers);
  // The name may stand under `员工`, say, if each of the rest has a group too, such as `联系方式`.
  const holder = all.every(({ groups }) => groups.length > 0)
    ? peopleIn(columns.get("name")?.groups ?? [], headers)
    : [];
  const isShared = (who: string) => holder.includes(who) || all.every((column) => named(column).includes(who));
  const odd = all.findLast((column) => !named(column).every(isShared));
  if (!odd) return undefined;
  return (
    `${name}: the header of the column ${quote(odd.title)} has a remark or a group that the others lack, so it may ` +
    "be about somebody else. Take that out of the header if it is the same person, and otherwise delete the column."
  );
}
