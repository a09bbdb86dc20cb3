export {
  type IdentityAnswer,
  type IdentityInput,
  type IdentityProvider,
  identityInput,
  type Outcome,
} from "./input.js";
export { type AlibabaOptions, alibabaIdentity } from "./vendors/alibaba.js";
export { type BaiduOptions, baiduIdentity } from "./vendors/baidu.js";
export { type JuheOptions, juheIdentity } from "./vendors/juhe.js";
export { type AlibabaMarketOptions, alibabaMarket } from "./vendors/market.js";
export { type TencentOptions, tencentIdentity } from "./vendors/tencent.js";
