export { adapterContract, type ContractCase } from "./contract.js";
export type { Protocol, Reply, Trouble, WireRequest } from "./protocol.js";
export { type Fault, type LocalVendor, type LocalVendorOptions, type People, startVendor } from "./vendor.js";
export { startAlibaba } from "./vendors/alibaba.js";
export { type LocalBaidu, startBaidu } from "./vendors/baidu.js";
export { startJsonVendor } from "./vendors/json.js";
export { startJuhe } from "./vendors/juhe.js";
export { startAlibabaMarket } from "./vendors/market.js";
export { startTencent } from "./vendors/tencent.js";
