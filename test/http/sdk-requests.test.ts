// Our adapters' requests, byte for byte beside those that the vendors' own SDKs made for the same input.
import { randomUUID } from "node:crypto";
import { afterEach, expect, test, vi } from "vitest";
import { alibabaApi, tencentApi } from "../../src/http/index.js";
import { send } from "../../src/http/transport.js";
import { alibabaIdentity, tencentIdentity } from "../../src/products/index.js";
import vectors from "../fixtures/signing-clouds.json";
import { context, inputs } from "./support.js";

vi.mock("../../src/http/transport.js", () => ({ send: vi.fn(async () => ({ status: 503, headers: {}, body: "" })) }));
vi.mock("node:crypto", async (original) => ({ ...(await original()), randomUUID: vi.fn() }));
afterEach(() => vi.useRealTimers());

async function requestOf(adapter, name) {
  await adapter.call({ ...inputs[name], name: "阿沛·𠮷 O'NEIL" }, context()).catch(() => {});
  return { body: "", ...JSON.parse(JSON.stringify(send.mock.lastCall[0])) };
}

test.each(Object.entries(vectors.tencent))("Tencent's %s", async (name, vector) => {
  vi.setSystemTime(vector.headers["x-tc-timestamp"] * 1000);
  const access = {
    secretId: "example-id",
    secretKey: "example-secret",
    token: "example-token",
    region: "ap-guangzhou",
    endpoint: vector.url,
  };
  const request = () => ({ json: JSON.parse(vector.body) });
  const adapter =
    name === "sms"
      ? tencentApi({ ...access, service: "sms", version: "2021-01-11", action: "SendSms", request, response() {} })
      : tencentIdentity(access);
  expect(await requestOf(adapter, name)).toMatchObject(vector);
});

const OTHER_ACTIONS = {
  sms: ["SendSms", "2017-05-25", { TemplateParam: '{"code":"1 *~"}', PhoneNumbers: "13800138000", SignName: "示例" }],
  nested: [
    "Nested",
    "2019-03-07",
    {
      Tag: [
        { Key: "a", Value: 1 },
        { Key: "b", Value: null },
      ],
      Id: [..."abcdefghijk"],
      Dry: false,
    },
  ],
};

test.each(Object.entries(vectors.alibaba))("Alibaba's %s", async (name, { url, headers, body }) => {
  vi.setSystemTime(headers["x-acs-date"]);
  randomUUID.mockReturnValue(headers["x-acs-signature-nonce"]);
  const access = { accessKeyId: "example-id", accessKeySecret: "example-secret", endpoint: new URL(url).origin };
  const [action, version, query] = OTHER_ACTIONS[name] ?? [];
  const adapter = action
    ? alibabaApi({ ...access, action, version, request: () => ({ query }), response() {} })
    : alibabaIdentity(access);
  const request = await requestOf(adapter, name);
  expect(request).toMatchObject({ headers, body });
  // The SDK sorts the query, and escapes `*`, only to sign it.
  const pairs = (address) => [...new URL(address).searchParams].sort();
  expect(pairs(request.url)).toEqual(pairs(url));
});
