export { type AlibabaAccess, type AlibabaApiOptions, alibabaApi } from "./alibaba-api.js";
export type { Credentials } from "./cloud.js";
export type { HttpResponse } from "./message.js";
export { type HttpProviderOptions, httpProvider, type RequestParts } from "./provider.js";
export { type TencentAccess, type TencentApiOptions, tencentApi } from "./tencent-api.js";
