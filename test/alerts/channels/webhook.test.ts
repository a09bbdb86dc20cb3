import { expect, it } from "vitest";
import { webhook } from "../../../src/alerts/channels/index.js";
import { TOKEN, WEBHOOK_SECRET, webhookServer } from "../../support/channel-servers.js";
import { alertOf, expectNoSecret, failureOf } from "./support.js";

async function open(options = {}) {
  const server = await webhookServer();
  return { server, channel: webhook({ url: server.url, secret: WEBHOOK_SECRET, ...options }) };
}

it("signs an old alert with the present time, under the alert's id", async () => {
  const { server, channel } = await open();
  await channel.send(alertOf());
  const [{ headers, json }] = server.messages;
  expect(headers["webhook-id"]).toBe("alert-1");
  expect(json).toEqual({
    type: "threshold",
    timestamp: "2026-03-01T06:48:00.000Z",
    data: JSON.parse(JSON.stringify(alertOf())),
  });
  expectNoSecret(channel);
});

it("writes the message in its own language", async () => {
  const { server, channel } = await open({ language: "zh" });
  await channel.send(alertOf());
  expect(server.messages[0].json.data.message).toBe(alertOf({}, "zh").message);
});

it("is refused with another secret", async () => {
  const { channel } = await open({ secret: `whsec_${Buffer.alloc(32).toString("base64")}` });
  expect((await failureOf(channel.send(alertOf()))).message).toContain("HTTP 401");
});

it.each([
  [500, {}, { permanent: false, retryAfterMs: undefined }],
  [307, { location: "/elsewhere" }, { permanent: false }],
  [410, {}, { permanent: true }],
  [429, {}, { retryAfterMs: 5000 }],
  [503, { "retry-after": "47" }, { retryAfterMs: 47_000 }],
  [429, { "retry-after": "9999999" }, { retryAfterMs: 3_600_000 }],
])("fails on HTTP %d with %j", async (status, headers, expected) => {
  const { server, channel } = await open();
  server.answer = { status, headers, body: TOKEN };
  expect(await failureOf(channel.send(alertOf()))).toMatchObject(expected);
  expect(server.hits).toBe(1);
});

const secretOf = (bytes) => `whsec_${Buffer.alloc(bytes, 7).toString("base64")}`;

it.each([24, 64])("takes a secret of %i bytes", (bytes) => {
  expect(webhook({ url: "http://127.0.0.1/", secret: secretOf(bytes) })).toHaveProperty("send");
});

it.each([undefined, "", "whsec_", secretOf(23), secretOf(65), "a-password-that-is-not-base64!"])(
  "refuses the secret %j",
  (secret) => {
    expect(() => webhook({ url: "http://127.0.0.1/", secret })).toThrow(/^Invalid webhook options: secret: /);
  },
);
