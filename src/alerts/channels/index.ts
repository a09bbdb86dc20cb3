export { type AlibabaSmsOptions, alibabaSms, type SmsVariables } from "./alibaba-sms.js";
export type { BuiltInChannel } from "./delivery.js";
export { type DingtalkOptions, dingtalk } from "./dingtalk.js";
export { type EmailOptions, email } from "./email.js";
export { type FeishuOptions, feishu } from "./feishu.js";
export { type SlackOptions, slack } from "./slack.js";
export { type WebhookOptions, webhook } from "./webhook.js";
export { type WecomOptions, wecom } from "./wecom.js";
