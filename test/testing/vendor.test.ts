import { afterEach, describe, expect, test, vi } from "vitest";
import { ProviderError } from "../../src/errors.js";
import { send } from "../../src/http/transport.js";
import { tencentIdentity } from "../../src/products/index.js";
import { adapterContract, startAlibaba, startTencent } from "../../src/testing/index.js";
import vectors from "../fixtures/signing-vendors.json";
import { context, person, started, withMobile } from "../http/support.js";

afterEach(() => vi.useRealTimers());

async function rig(options?) {
  const vendor = await started(startTencent, options);
  const adapter = tencentIdentity(vendor.options);
  const call = (input = person) =>
    adapter.call(input, context()).then(
      ({ outcome }) => outcome,
      ({ kind }) => kind,
    );
  const calls = async (count) => {
    const results = [];
    while (results.length < count) results.push(await call());
    return results;
  };
  return { vendor, call, calls };
}

test("a list says who matches", async () => {
  const { call } = await rig({ people: [withMobile] });
  const inputs = [
    person,
    withMobile,
    { ...person, name: "李四" },
    { ...person, mobile: "13900000000" },
    { ...person, idNumber: "440524188001010014" },
  ];
  expect(await Promise.all(inputs.map(call))).toEqual(["match", "match", "mismatch", "mismatch", "not_found"]);
});

test("a failure rate is exact, and heal ends it", async () => {
  const { vendor, calls } = await rig({ people: () => "mismatch" });
  vendor.fail("busy", { rate: 0.3 });
  expect((await calls(20)).filter((result) => result === "unavailable")).toHaveLength(6);
  vendor.heal();
  expect([await calls(4), vendor.hits]).toEqual([Array(4).fill("mismatch"), 24]);
});

test("it runs dry after the calls that were left", async () => {
  const { vendor, calls } = await rig();
  vendor.runDry(2);
  expect(await calls(4)).toEqual(["match", "match", "out_of_credit", "out_of_credit"]);
});

test("a slow reply is overtaken, and closing ends it", async () => {
  const { vendor, call } = await rig();
  vendor.slow(60_000);
  const slow = call();
  await expect.poll(() => vendor.hits).toBe(1);
  vendor.slow(1);
  expect(await call()).toBe("match");
  await vendor.close();
  expect(await slow).toBe("unavailable");
});

test("a request on a dropped socket is not a hit", async () => {
  const { vendor, calls } = await rig();
  vendor.dropReusedSockets();
  expect([await calls(4), vendor.hits]).toEqual([["match", "unavailable", "match", "match"], 3]);
});

test("a mistyped setting is refused", async () => {
  const { vendor } = await rig();
  expect(() => vendor.fail("bussy")).toThrow("must be an HTTP status");
  expect(() => vendor.fail(500, { rate: 30 })).toThrow("rate");
  await expect(startTencent({ peple: [] })).rejects.toMatchObject({ code: "INVALID_CONFIG" });
});

describe("signatures are checked as the official clients send them", () => {
  async function replay(start, { captured, body }, at) {
    const { url } = await started(start);
    return async (changed = body, now = at) => {
      vi.setSystemTime(now);
      return (await send({ method: "POST", url, headers: captured.headers, body: changed, ...context() })).body;
    };
  }

  test.each(vectors.tencent)("Tencent: $name", async (vector) => {
    const post = await replay(startTencent, vector, vector.input.timestamp * 1000);
    expect((await post()).Response.Result).toBe("0");
    expect((await post(`${vector.body} `)).Response.Error.Code).toBe("AuthFailure.SignatureFailure");
    expect((await post(vector.body, 0)).Response.Error.Code).toBe("AuthFailure.SignatureExpire");
  });

  test.each(vectors.alibaba)("Alibaba: $name", async (vector) => {
    const post = await replay(startAlibaba, vector, Date.parse(vector.input.date));
    expect((await post()).ResultObject.BizCode).toBe("1");
    expect((await post()).Code).toBe("SignatureNonceUsed");
    expect((await post(`${vector.body}&`)).Code).toBe("SignatureDoesNotMatch");
    expect((await post(vector.body, 0)).Code).toBe("InvalidTimeStamp.Expired");
  });
});

describe("the contract catches an adapter that", () => {
  const around = (call) => (options) => {
    const good = tencentIdentity(options);
    return { call: (input, context) => call(good.call, input, context) };
  };
  const leak = (input) => (error) => Promise.reject(Object.assign(new ProviderError(error.kind), { cause: input }));

  test.each([
    [
      "turns a failure into a mismatch",
      "busy",
      around((call, ...args) => call(...args).catch(() => ({ outcome: "mismatch" }))),
    ],
    ["drops the mobile", "mobile", around((call, { name, idNumber }, context) => call({ name, idNumber }, context))],
    ["retries by itself", "reset", around((call, ...args) => call(...args).catch(() => call(...args)))],
    [
      "normalises names",
      "rare",
      around((call, input, context) => call({ ...input, name: input.name.normalize() }, context)),
    ],
    ["leaks the person", "echoes", around((call, input, context) => call(input, context).catch(leak(input)))],
    ["ignores its signal", "sends nothing", around((call, input) => call(input, context()))],
    ["shows its key", "out of sight", (options) => ({ ...tencentIdentity(options), options })],
  ])("%s", async (_, rule, create) => {
    const { run } = adapterContract(startTencent, create).find(({ name }) => name.includes(rule));
    await expect(run()).rejects.toMatchObject({ name: "AssertionError" });
  });
});
