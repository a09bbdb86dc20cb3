import { describe, test } from "vitest";
import { httpProvider } from "../../src/http/index.js";
import {
  alibabaIdentity,
  alibabaMarket,
  baiduIdentity,
  juheIdentity,
  tencentIdentity,
} from "../../src/products/index.js";
import {
  adapterContract,
  startAlibaba,
  startAlibabaMarket,
  startBaidu,
  startJsonVendor,
  startJuhe,
  startTencent,
} from "../../src/testing/index.js";

describe.each([
  ["tencentIdentity", adapterContract(startTencent, tencentIdentity)],
  ["alibabaIdentity", adapterContract(startAlibaba, alibabaIdentity)],
  ["juheIdentity", adapterContract(startJuhe, juheIdentity)],
  ["baiduIdentity", adapterContract(startBaidu, baiduIdentity)],
  ["alibabaMarket", adapterContract(startAlibabaMarket, alibabaMarket)],
  [
    "alibabaMarket for cards",
    adapterContract(startAlibabaMarket, (options) =>
      alibabaMarket({
        ...options,
        products: ["card_3", "card_4"],
        fields: { ...options.fields, mobile: "mobile", cardNumber: "bankcard" },
      }),
    ),
  ],
  [
    "httpProvider for others",
    adapterContract(startJsonVendor, (options) => httpProvider({ ...options, products: ["mobile_2", "card_4"] })),
  ],
  ["httpProvider", adapterContract(startJsonVendor, httpProvider)],
])("%s", (_, cases) => {
  for (const { name, run } of cases) test(name, run);
});
