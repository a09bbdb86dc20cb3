export type { Alert, AlertType, Contact, Language } from "./alert.js";
export type { AlertListOptions, AlertRecord, Alerts, AlertTestOptions, Delivery } from "./alerts.js";
export { type Channel, ChannelError, type SendContext } from "./channel.js";
export * from "./channels/index.js";
