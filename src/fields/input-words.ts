const DIGITS_LOST = "digits were lost, as spreadsheets do to long numbers: keep the column as text";

/** What each code of an issue with a person's details says. None repeats the value. */
export const INPUT_WORDS = {
  missing: { en: "is missing", zh: "未填写" },
  blank: { en: "is empty", zh: "不能为空" },
  not_string: { en: "must be a string", zh: "必须是字符串" },
  given_as_number: {
    en: "must be a string: as a number its last digits were lost, as they are in spreadsheets",
    zh: "必须是字符串：作为数字时末几位已经丢失",
  },
  over_length: { en: "is longer than {max} characters", zh: "超过 {max} 个字符" },
  unknown_product: { en: "must be one of {choices}", zh: "只能是以下之一：{choices}" },
  not_in_product: { en: "is not checked by {product}", zh: "{product} 不核验此项" },
  needs_product: { en: "needs a product: card_2, card_3 or card_4", zh: "须指定产品：card_2、card_3 或 card_4" },
  name_control: { en: "holds a control character, such as a tab or a line break", zh: "含有制表符、换行等控制字符" },
  name_garbled: {
    en: "is garbled: it was cut short or read in the wrong encoding",
    zh: "含有乱码：可能被截断，或读取时编码不对",
  },
  name_radical: {
    en: "holds a radical that only looks like a character, as text copied from a PDF does: retype it",
    zh: "含有形似汉字的部首（常见于从 PDF 复制的文字），请重新输入",
  },
  name_long_number: {
    en: "holds a long number: check that the fields are not swapped",
    zh: "含有一长串数字，请检查是否填错了位置",
  },
  name_symbol: { en: "holds a symbol that no name has", zh: "含有姓名中不会出现的符号" },
  name_no_letter: { en: "holds no letter or Chinese character", zh: "不含汉字或字母" },
  name_digit: { en: "holds a digit, which no Chinese name has", zh: "中文姓名不能含数字" },
  name_punctuation: { en: "starts or ends with punctuation", zh: "不能以标点开头或结尾" },
  scientific_notation: {
    en: `is in scientific notation: ${DIGITS_LOST}`,
    zh: "是科学计数法，末几位已被表格软件丢掉：请把该列设为文本",
  },
  digits_lost: {
    en: `has the wrong check digit: it ends in zeros, so probably ${DIGITS_LOST}`,
    zh: "校验位不对，且以多个 0 结尾，末几位可能已被表格软件丢掉：请把该列设为文本",
  },
  id_15_digits: {
    en: "has 15 digits, as the lapsed first cards did: give the 18-character one",
    zh: "是已停用的 15 位号码，请填写 18 位号码",
  },
  not_id_number: {
    en: "must be 18 characters: 17 digits, then a digit or X",
    zh: "须为 18 位：17 位数字加一位数字或 X",
  },
  id_check_digit: { en: "has the wrong check digit: a digit is mistyped", zh: "校验位不对，有数字输错了" },
  id_province: { en: "starts with no known province code", zh: "开头不是有效的省份代码" },
  id_birth_date: { en: "holds an impossible date of birth", zh: "出生日期无效" },
  not_mobile: {
    en: "must be a mainland mobile number: 11 digits, from 13 to 19",
    zh: "须为中国大陆手机号：11 位数字，以 13 至 19 开头",
  },
  card_masked: { en: "is masked: give all of its digits", zh: "部分数字被隐藏，请填写完整卡号" },
  not_card_number: { en: "must be a card number: 12 to 19 digits", zh: "须为 12 至 19 位数字的银行卡号" },
} as const;
