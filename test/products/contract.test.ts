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
  ["httpProvider", adapterContract(startJsonVendor, httpProvider)],
])("%s", (_, cases) => {
  for (const { name, run } of cases) test(name, run);
});
