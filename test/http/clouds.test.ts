import { inspect } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { alibabaApi, tencentApi } from "../../src/http/index.js";
import { alibabaIdentity, tencentIdentity } from "../../src/products/index.js";
import { startAlibaba, startTencent } from "../../src/testing/index.js";
import { context, person, serve, started } from "./support.js";

const settle = (adapter) => adapter.call(person, context()).catch((error) => error);
const common = { version: "2021-01-11", action: "SendSms", request: () => ({}), response: () => "answered" };
const tencent = (more) => tencentApi({ ...common, service: "sms", secretId: "id", secretKey: "hunter2", ...more });
const alibaba = (more) => alibabaApi({ ...common, accessKeyId: "id", accessKeySecret: "hunter2", ...more });
const tencentError = (Code) => ({ Response: { Error: { Code }, RequestId: "r-1" } });

async function resultOf(create, status, body, options = {}) {
  const { url } = await serve((_, response) =>
    response.writeHead(status).end(typeof body === "string" ? body : JSON.stringify(body)),
  );
  return settle(create({ ...options, endpoint: url }));
}

test.each([
  ["AuthFailure.TokenFailure", "unauthorized", "no"],
  ["RequestLimitExceeded", "throttled", "no"],
  ["LimitExceeded", "out_of_credit", "no"],
  ["FailedOperation.InsufficientBalanceInSmsPackage", "out_of_credit", "no"],
  // The first is about one recipient, and with the second the action may have been carried out.
  ["LimitExceeded.PhoneNumberDailyLimit", "unavailable", "maybe"],
  ["InternalError.Timeout", "unavailable", "maybe"],
  ["constructor", "unavailable", "maybe"],
])("Tencent's error %s is %s, billed %s", async (code, kind, billed) => {
  const failures = { "FailedOperation.InsufficientBalanceInSmsPackage": "out_of_credit" };
  expect(await resultOf(tencent, 200, tencentError(code), { failures })).toMatchObject({
    kind,
    billed,
    code,
    reference: "r-1",
  });
});

test.each([
  [400, "InvalidSecurityToken.Expired", { kind: "unauthorized", billed: "no" }],
  [400, "Throttling.User", { kind: "throttled", retryAfterMs: 1000 }],
  [200, "isv.AMOUNT_NOT_ENOUGH", { kind: "out_of_credit", billed: "no" }],
  [500, "InternalError", { kind: "unavailable", billed: "maybe", code: "InternalError" }],
])("Alibaba's %i with %s", async (status, Code, expected) => {
  const failures = { "isv.AMOUNT_NOT_ENOUGH": "out_of_credit" };
  expect(await resultOf(alibaba, status, { Code }, { failures })).toMatchObject(expected);
});

test.each([
  [tencent, { Response: {} }, tencentError("Bad.hunter2")],
  [alibaba, { Code: "OK" }, { Code: "Bad.hunter2" }],
])("only a success reaches response, and otherStatus may read the rest (%#)", async (create, good, bad) => {
  expect(await resultOf(create, 200, good)).toBe("answered");
  for (const body of ["", "<html></html>"])
    expect(await resultOf(create, 200, body)).toMatchObject({ billed: "maybe" });
  expect(await resultOf(create, 500, good)).toMatchObject({ kind: "unavailable" });
  expect(inspect(await resultOf(create, 400, bad))).not.toContain("hunter2");
  expect(await resultOf(create, 400, bad, { otherStatus: () => "other" })).toBe("other");
});

test("a request function that returns the fields bare is the user's bug", async () => {
  for (const create of [tencent, alibaba]) {
    expect(await resultOf(create, 200, {}, { request: (input) => input })).toMatchObject({
      name: "AdapterError",
      billed: "no",
    });
  }
});

describe.each([
  ["Tencent", startTencent, tencentIdentity, "secretKey", "token", "x-tc-token"],
  ["Alibaba", startAlibaba, alibabaIdentity, "accessKeySecret", "securityToken", "x-acs-security-token"],
])("%s's rotating credentials", (_, start, create, secret, token, header) => {
  test("are asked for at each attempt, from a function or an SDK's object", async () => {
    const { endpoint, ...keys } = (await started(start)).options;
    const sdk = {
      keys: { ...keys, [secret]: "the-old-one" },
      async getCredential() {
        return { ...this.keys, [token]: null, providerName: "role" };
      },
    };
    const adapters = [create({ endpoint, credentials: sdk }), create({ endpoint, credentials: () => sdk.keys })];
    for (const adapter of adapters) expect(await settle(adapter)).toMatchObject({ kind: "unauthorized" });
    sdk.keys = keys;
    for (const adapter of adapters) expect(await settle(adapter)).toMatchObject({ outcome: "match" });
  });

  test("bring their token, which a reference may not echo", async () => {
    const { endpoint: _, ...keys } = (await started(start)).options;
    const handler = vi.fn(({ headers }, response) => {
      const fields = { RequestId: headers[header], Result: "0", Code: "200", ResultObject: { BizCode: "1" } };
      response.end(JSON.stringify({ ...fields, Response: fields }));
    });
    const adapter = create({
      endpoint: (await serve(handler)).url,
      credentials: () => ({ ...keys, [token]: "t0ken" }),
    });
    expect(await settle(adapter)).toEqual({ outcome: "match", billed: "yes" });
    expect(handler.mock.calls[0][0].headers[header]).toBe("t0ken");
  });

  test.each([() => Promise.reject(new TypeError("hunter2")), () => ({ [secret]: "hunter2" }), () => undefined])(
    "that cannot be had cost nothing and show nothing (%#)",
    async (credentials) => {
      const vendor = await started(start);
      const error = await settle(create({ endpoint: vendor.url, credentials }));
      expect(error).toMatchObject({ kind: "unavailable", billed: "no", code: "CREDENTIALS_UNAVAILABLE" });
      expect([inspect(error).includes("hunter2"), vendor.hits]).toEqual([false, 0]);
    },
  );

  test("exclude fixed keys, and are no plain object", async () => {
    const { options } = await started(start);
    expect(() => create({ ...options, credentials: () => options })).toThrow("beside credentials");
    expect(() => create({ credentials: options })).toThrow("getCredential");
  });
});

test("a host's own zod messages cannot quote a key", () => {
  z.config({ customError: ({ input }) => `bad: ${JSON.stringify(input)}` });
  try {
    for (const options of [{ region: ["hunter2"] }, { extra: 1 }, { credentials: "hunter2" }, { token: "hunter2 x" }]) {
      expect(() => tencent(options)).toThrow(
        expect.objectContaining({ message: expect.not.stringContaining("hunter2") }),
      );
    }
  } finally {
    z.config({ customError: undefined });
  }
});
