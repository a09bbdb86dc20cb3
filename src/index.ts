export type { Alert, AlertType, Contact, Language } from "./alerts/alert.js";
export { type Channel, ChannelError, type SendContext } from "./alerts/channel.js";
export * from "./errors.js";
export type { Billing, CallContext, Provider } from "./provider.js";
