import { expect, it } from "vitest";
import { alibabaSms } from "../../../src/alerts/channels/index.js";
import { SMS, smsServer } from "../../support/channel-servers.js";
import { alertOf, crowd, drain, expectNoSecret, failureOf } from "./support.js";

async function open(options = {}) {
  const server = await smsServer();
  const sent = () =>
    server.messages.map(({ url: { searchParams } }) => ({
      to: searchParams.get("PhoneNumbers"),
      ...JSON.parse(searchParams.get("TemplateParam")),
    }));
  return { server, sent, channel: alibabaSms({ ...SMS, endpoint: server.url, ...options }) };
}

it("sends the template's variables to the contact, in the router's language", async () => {
  const { sent, channel } = await open();
  await channel.send(alertOf({ name: "a b!'()*~+&=" }, "zh"));
  expect(sent()).toEqual([
    {
      to: "13800000000",
      name: "a b!'()*~+&=",
      event: "额度预警",
      used: "8000",
      limit: "10000",
      resets: "2026-03-02 00:00",
      runs_out: "2026-03-01 18:30",
    },
  ]);
  expectNoSecret(channel);
});

it("sends no name that looks like a domain or an address", async () => {
  const { sent, channel } = await open();
  for (const name of ["shop.example.com", "10.0.0.1"]) await channel.send(alertOf({ name }));
  expect(sent().map(({ name }) => name)).toEqual(["shop_example_com", "10_0_0_1"]);
});

it("fills another template, and cuts each variable to 35 characters", async () => {
  const { sent, channel } = await open({ templateParams: ({ event }, alert) => ({ what: event, who: alert.name }) });
  await channel.send(alertOf({ name: "𠮷".repeat(40), contact: { mobile: "+852 5123 4567" } }));
  expect(sent()).toEqual([{ to: "85251234567", what: "near its limit", who: `${"𠮷".repeat(17)}…` }]);
});

it.each([null, "@all", "13800000000,13900000000", "1380000000"])(
  "fails for good on the mobile %j, unless there is a fallback",
  async (mobile) => {
    const alert = alertOf({ contact: { mobile } });
    const strict = await open();
    expect((await failureOf(strict.channel.send(alert))).permanent).toBe(true);
    expect(strict.server.hits).toBe(0);
    const { sent, channel } = await open({ fallbackTo: "13700000000" });
    await channel.send(alert);
    expect(sent()).toMatchObject([{ to: "13700000000" }]);
  },
);

it("sends 200 contacts one message each", async () => {
  const { server, sent, channel } = await open();
  const alerts = crowd((index) => ({ mobile: String(13_800_000_000 + index) }));
  expect(await drain(channel, alerts, server)).toBeLessThan(60_000);
  expect(sent()).toMatchObject(alerts.map(({ name, contact }) => ({ name, to: contact.mobile })));
});

it("sums up a flood for one number, which takes only 50 a day, but not a few alerts or another kind", async () => {
  const { server, sent, channel } = await open();
  const exhausted = ["a", "b"].map((name) => alertOf({ type: "exhausted", name }));
  await drain(channel, [...crowd(), ...exhausted], server);
  expect(sent().map(({ name }) => name)).toEqual(["source-0-end and 199 more", "a", "b"]);
});

it.each([
  ["isv.OUT_OF_SERVICE", "no balance (HTTP 200, code isv.OUT_OF_SERVICE)", {}],
  ["isv.BUSINESS_LIMIT_CONTROL", "to this number", { retryAfterMs: undefined }],
  ["isv.DAY_LIMIT_CONTROL", "cap", { retryAfterMs: 3_600_000 }],
  ["isv.MOBILE_NUMBER_ILLEGAL", "not valid", { permanent: true }],
  ["isv.PARAM_NOT_SUPPORT_URL", "like a URL", { permanent: true }],
  ["isv.BLACK_KEY_CONTROL_LIMIT", "forbidden word", { permanent: true }],
  ["isv.PARAM_LENGTH_LIMIT", "too long", { permanent: true }],
  ["isv.SMS_CONTENT_ILLEGAL", "content", { permanent: true }],
  ["isv.PRODUCT_UN_SUBSCRIPT", "not activated", {}],
  ["isv.SMS_SIGNATURE_ILLEGAL", "sender name", {}],
  ["isv.INVALID_JSON_PARAM", "malformed", {}],
  ["Throttling.User", "too many requests", { retryAfterMs: 5000 }],
  ["isv.NEW_CODE", "code isv.NEW_CODE", {}],
  [`Bad.${SMS.accessKeyId}`, "(HTTP 200)", {}],
  [undefined, "(HTTP 200)", {}],
])("fails on the code %s inside an HTTP 200", async (Code, message, expected) => {
  const { server, channel } = await open();
  server.answer = { body: { Code, Message: SMS.accessKeySecret } };
  const error = await failureOf(channel.send(alertOf()));
  expect(error).toMatchObject({ permanent: false, ...expected, message: expect.stringContaining(message) });
});

it("asks for rotating credentials at each message, and says when it cannot have them", async () => {
  const keys = [{ ...SMS, securityToken: "" }, SMS];
  const { sent, channel } = await open({
    accessKeyId: undefined,
    accessKeySecret: undefined,
    credentials: async () => keys.pop(),
  });
  await channel.send(alertOf());
  await channel.send(alertOf());
  expect(await failureOf(channel.send(alertOf()))).toMatchObject({
    permanent: false,
    message: expect.stringContaining("CREDENTIALS_UNAVAILABLE"),
  });
  expect(sent()).toHaveLength(2);
});

it("says when its secret is wrong", async () => {
  const { channel } = await open({ accessKeySecret: "wrong" });
  expect((await failureOf(channel.send(alertOf()))).message).toContain("SignatureDoesNotMatch");
});

it.each([
  [{ signName: undefined }, "signName"],
  [{ fallbackTo: "13800000000,13900000000" }, "fallbackTo"],
  [{ templateParams: {} }, "templateParams"],
])("refuses the options %j", (options, field) => {
  expect(() => alibabaSms({ ...SMS, ...options })).toThrow(field);
});
