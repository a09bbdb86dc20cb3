export type { HttpResponse } from "./message.js";
export { type HttpProviderOptions, httpProvider, type RequestParts } from "./provider.js";
