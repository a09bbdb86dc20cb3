// The channels are tested against the local servers, and the servers' signatures against these vectors.
import { expect, it } from "vitest";
import vectors from "../../fixtures/signing-channels.json" with { type: "json" };
import { acs3Sign, dingtalkSign, feishuSign, webhookSign } from "../../support/channel-servers.js";

it("reproduces DingTalk's signature", () => {
  const { secret, timestampMs, sign } = vectors.dingtalk;
  expect(dingtalkSign(secret, timestampMs)).toBe(sign);
});

it("reproduces Feishu's signature", () => {
  const { secret, timestamp, sign } = vectors.feishu;
  expect(feishuSign(secret, timestamp)).toBe(sign);
});

it("reproduces the Standard Webhooks signature", () => {
  const { secretPrefix, secretBase64, id, timestamp, body, signature } = vectors.standardWebhooks;
  expect(webhookSign(secretPrefix + secretBase64, id, timestamp, body)).toBe(signature);
});

it("reproduces Alibaba's signature of SendSms", () => {
  const { accessKeySecret, url, headers } = vectors.alibabaSms;
  expect(headers.authorization).toContain(`Signature=${acs3Sign(accessKeySecret, new URL(url), headers, "")}`);
});
