export { type ElementName, type Elements, PRODUCTS, type Product, type ProductInput } from "../product.js";
export {
  type BuiltInProvider,
  type IdentityAnswer,
  type IdentityInput,
  type IdentityProvider,
  OUTCOMES,
  type Outcome,
  type ProductProvider,
} from "./adapter.js";
export { identityInput, type ParsedInput, type ProductFields, parseProductInput, productSchemas } from "./input.js";
export { type AlibabaOptions, alibabaIdentity } from "./vendors/alibaba.js";
export { type BaiduOptions, baiduIdentity } from "./vendors/baidu.js";
export { type JuheOptions, juheIdentity } from "./vendors/juhe.js";
export { type AlibabaMarketOptions, alibabaMarket } from "./vendors/market.js";
export { type TencentOptions, tencentIdentity } from "./vendors/tencent.js";
