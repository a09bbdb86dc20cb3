import { expect, test } from "vitest";
import { signAcs3 } from "../../src/http/acs3.js";
import { tc3Signer } from "../../src/http/tc3.js";
import vectors from "../fixtures/signing-vendors.json";

test("TC3 reproduces Tencent's own signatures, also as the day changes", () => {
  const [{ url }] = vectors.tencent;
  const sign = tc3Signer("faceid", url);
  for (const { body, input, headers } of vectors.tencent)
    expect(sign(input, body, input.timestamp)).toBe(headers.authorization);
});

test.each([...vectors.alibaba, ...vectors.alibabaSms])("ACS3 reproduces Alibaba's own: $name", (vector) => {
  const { input, url, headers, body } = vector;
  const reversed = Object.fromEntries(Object.entries(input.params).reverse());
  const params = input.paramsIn === "query" ? { query: reversed } : { form: input.params };
  const call = { endpoint: new URL(url).origin, action: input.action, version: input.version, ...params };
  const request = signAcs3(input, call, Date.parse(input.date), input.nonce);
  expect(request).toEqual({ method: "POST", url, headers, body: body || undefined });
});
