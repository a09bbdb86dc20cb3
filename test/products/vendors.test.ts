import { afterEach, describe, expect, test, vi } from "vitest";
import {
  alibabaIdentity,
  alibabaMarket,
  baiduIdentity,
  juheIdentity,
  tencentIdentity,
} from "../../src/products/index.js";
import { startAlibaba, startAlibabaMarket, startBaidu, startJuhe, startTencent } from "../../src/testing/index.js";
import { context, inputs, person, serve, started, withMobile } from "../http/support.js";

const settle = (adapter, input = person) => adapter.call(input, context()).catch((error) => error);
const summary = (result) => `${result.outcome ?? result.kind} ${result.billed}`;

/** What an adapter makes of one exact reply. */
async function resultOf(start, create, reply, input = person) {
  const vendor = await started(start);
  vendor.fail(reply);
  return settle(create(vendor.options), input);
}

/** `table` maps "result billed" to the codes that must give it. */
function codes(title, start, create, reply, table, input = person) {
  test(title, async () => {
    const vendor = await started(start);
    const adapter = create(vendor.options);
    for (const [expected, list] of Object.entries(table)) {
      for (const code of list) {
        vendor.fail(reply(code));
        expect(summary(await settle(adapter, input)), `code ${code}`).toBe(expected);
      }
    }
  });
}

const UNKNOWN = ["999", "", "constructor", "__proto__", null, false, [0], [1]];

afterEach(() => vi.useRealTimers());

describe("Tencent", () => {
  const result = (Result) => ({ body: { Response: { Result } } });
  codes("two-element results", startTencent, tencentIdentity, result, {
    "match yes": ["0", 0],
    "mismatch yes": ["-1"],
    "not_found no": ["-5"],
    "rejected no": ["-2", "-3"],
    "unavailable no": ["-4", "-6"],
    "unsupported no": ["-7"],
    "unavailable maybe": UNKNOWN,
  });
  codes(
    "three-element results",
    startTencent,
    tencentIdentity,
    result,
    {
      "match yes": ["0"],
      "mismatch yes": ["-4"],
      "not_found no": ["-9"],
      "rejected no": ["-6", "-7", "-8"],
      "unavailable no": ["-11"],
      "unsupported no": ["-12", "-13"],
      "unavailable maybe": ["-1", "-5"],
    },
    withMobile,
  );
  codes(
    "errors, which outrank a result",
    startTencent,
    tencentIdentity,
    (Code) => ({ body: { Response: { Result: "0", Error: { Code } } } }),
    {
      "out_of_credit no": [
        "UnauthorizedOperation.Arrears",
        "UnauthorizedOperation.ChargeStatusException",
        "LimitExceeded",
      ],
      "unauthorized no": [
        "UnauthorizedOperation.Nonactivated",
        "AuthFailure.SignatureExpire",
        "IpNotInWhitelist",
        "IpInBlacklist",
      ],
      "throttled no": ["RequestLimitExceeded.UinLimitExceeded", "FailedOperation.RequestLimitExceeded"],
      "unsupported no": ["FailedOperation.IdentityAuthLimitExceeded"],
      "unavailable no": [
        "InternalError.UnKnown",
        "InvalidAction",
        "InvalidParameter",
        "InvalidParameterValue",
        "UnsupportedRegion",
        "ActionOffline",
      ],
      "unavailable maybe": ["FailedOperation.UnKnown", "0", ...UNKNOWN],
    },
  );

  codes(
    "mobile_2, where -1 is no mismatch",
    startTencent,
    tencentIdentity,
    result,
    {
      "match yes": ["0"],
      "mismatch yes": ["1"],
      "not_found no": ["-1"],
      "unavailable no": ["-2", "-3"],
      "rejected no": ["-4", "-5"],
      "unsupported no": ["-6", "-13"],
      "unavailable maybe": ["-7", ...UNKNOWN],
    },
    inputs.mobile_2,
  );
  codes(
    "card_2",
    startTencent,
    tencentIdentity,
    result,
    {
      "match yes": ["0"],
      "mismatch yes": ["-1", "-4"],
      "not_found yes": ["-7", "-8"],
      "unusable_card yes": ["-5", "-6", -9, -10, -11, -12, -13, -14, -18],
      "unsupported yes": ["-15"],
      "rejected no": ["-2", "-3"],
      "unavailable no": ["-16"],
      "unsupported no": ["-17"],
      "unavailable maybe": ["-19", "1", "null", ...UNKNOWN],
    },
    inputs.card_2,
  );
  codes(
    "card_3",
    startTencent,
    tencentIdentity,
    result,
    {
      "match yes": ["0"],
      "mismatch yes": ["-1", "-5"],
      "not_found yes": ["-8", "-9"],
      "unusable_card yes": ["-6", "-7", -10, -11, -12, -13, -14, -15, -20],
      "unsupported yes": ["-16"],
      "rejected no": ["-2", "-3", "-4"],
      "unavailable no": ["-17"],
      "unsupported no": ["-18", "-19"],
      "unavailable maybe": ["-21", ...UNKNOWN],
    },
    inputs.card_3,
  );
  codes(
    "card_4",
    startTencent,
    tencentIdentity,
    result,
    {
      "match yes": ["0"],
      "mismatch yes": ["-1", "-6"],
      "not_found yes": ["-9", "-10"],
      "unusable_card yes": ["-7", "-8", -11, -12, -13, -14, -15, -16, -21],
      "unsupported yes": ["-17"],
      "rejected no": ["-2", "-3", "-4", "-5"],
      "unavailable no": ["-18"],
      "unsupported no": ["-19", "-20"],
      "unavailable maybe": ["-22", ...UNKNOWN],
    },
    inputs.card_4,
  );

  test("a verdict under a failing status is no verdict", async () => {
    const failure = await resultOf(startTencent, tencentIdentity, { status: 500, ...result("-1") });
    expect(summary(failure)).toBe("unavailable maybe");
  });

  test.each([
    ["req-7", "req-7"],
    [person.idNumber, undefined],
    ["x-example-tencent-secret", undefined],
    [{}, undefined],
  ])("the reference %j is kept as %j", async (RequestId, reference) => {
    const answer = await resultOf(startTencent, tencentIdentity, { body: { Response: { Result: "0", RequestId } } });
    expect(answer).toEqual({ outcome: "match", billed: "yes", reference });
  });
});

describe("Alibaba", () => {
  codes("verdicts", startAlibaba, alibabaIdentity, (BizCode) => ({ body: { Code: 200, ResultObject: { BizCode } } }), {
    "match yes": ["1", 1],
    "mismatch yes": ["2"],
    "not_found no": ["3"],
    "unavailable maybe": UNKNOWN,
  });
  codes(
    "codes, which outrank a verdict",
    startAlibaba,
    alibabaIdentity,
    (Code) => ({ body: { Code, ResultObject: { BizCode: "2" } } }),
    {
      "rejected no": ["400", "401"],
      "unavailable no": ["402", "InvalidApi.NotFound"],
      "unsupported no": ["403", "405"],
      "unauthorized no": ["410", "411", "InvalidAccessKeyId.Inactive"],
      "out_of_credit no": ["412", 412],
      "throttled no": ["Throttling.Api"],
      "unavailable maybe": ["500", "1", ...UNKNOWN],
    },
  );

  for (const idNumber of ["810000194912310028", "911124194912310029"]) {
    codes(
      `a number that it may not cover, ${idNumber}`,
      startAlibaba,
      alibabaIdentity,
      (code) => ({ body: code > 3 ? { Code: code } : { Code: 200, ResultObject: { BizCode: code } } }),
      { "unsupported no": [401, 3], "mismatch yes": [2], "rejected no": [400] },
      { ...person, idNumber },
    );
  }

  codes(
    "cards, where BizCode 2 alone is no mismatch",
    startAlibaba,
    alibabaIdentity,
    ([BizCode, SubCode]) => ({ body: { Code: "200", ResultObject: { BizCode, SubCode } } }),
    {
      "match yes": [["1", "101"]],
      "mismatch yes": [
        ["2", "201"],
        [2, 201],
      ],
      "not_found yes": [
        [2, 206],
        [2, 207],
      ],
      "unusable_card yes": [202, 203, 204, 205, 208, 209, 210, 211, 213, 214, 216].map((code) => [2, code]),
      "unsupported yes": [212, 215, 299, undefined, null].map((code) => [2, code]),
      "unsupported no": [301, 302, 303, 305, 306, 201, undefined].map((code) => [3, code]),
      "rejected no": [[3, 304]],
      "unavailable maybe": [
        [4, 201],
        [undefined, 201],
      ],
    },
    inputs.card_3,
  );

  test("a gateway error in XML, with its wait", async () => {
    const reply = {
      status: 400,
      headers: { "x-acs-retry-after": "2500" },
      body: "<Error><Code>Throttling</Code></Error>",
    };
    expect(await resultOf(startAlibaba, alibabaIdentity, reply)).toMatchObject({
      kind: "throttled",
      retryAfterMs: 2500,
    });
  });
});

test.each([
  [
    tencentIdentity,
    { secretId: "a", secretKey: "b", token: "t", region: "ap-guangzhou" },
    { "x-tc-token": "t", "x-tc-region": "ap-guangzhou" },
  ],
  [alibabaIdentity, { accessKeyId: "a", accessKeySecret: "b", securityToken: "t" }, { "x-acs-security-token": "t" }],
])("temporary credentials are sent, under an endpoint's own path (%#)", async (create, options, headers) => {
  const handler = vi.fn((_, response) => response.end());
  await settle(create({ ...options, endpoint: `${(await serve(handler)).url}/relay/` }));
  expect(handler.mock.calls[0][0]).toMatchObject({ url: "/relay/", headers });
});

describe("Juhe", () => {
  codes("verdicts", startJuhe, juheIdentity, (res) => ({ body: { error_code: 0, result: { res } } }), {
    "match yes": [1, "1"],
    "mismatch yes": [2],
    "unavailable maybe": [0, 3, ...UNKNOWN],
  });
  codes("codes", startJuhe, juheIdentity, (code) => ({ body: { error_code: code, result: { res: 2 } } }), {
    "not_found maybe": [210301],
    "rejected no": [210304, 210306],
    "unavailable no": [210302, 210303, 210305, 10020],
    "unauthorized no": [10001, 10002, 10003, 10004, 10005, 10007, 10008, 10009, 10021],
    "throttled no": [10011],
    "out_of_credit no": [10012, 10013],
    "unavailable maybe": [10014, ...UNKNOWN],
  });
});

describe("Baidu", () => {
  const DAY_MS = 86_400_000;
  const many = async (adapter) =>
    new Set((await Promise.all(Array.from({ length: 50 }, () => settle(adapter)))).map(summary));

  codes("codes", startBaidu, baiduIdentity, (code) => ({ body: { error_code: code } }), {
    "match yes": [0],
    "mismatch yes": [222351],
    "not_found maybe": [222354],
    "unsupported maybe": [222350, 222355],
    "rejected no": [222022, 222023, 222352, 222353],
    "rejected maybe": [222360],
    "unavailable no": [2, 4],
    "unauthorized no": [6],
    "out_of_credit no": [17, 19],
    "throttled no": [18],
    "unavailable maybe": [222361, 222901, 222916, ...UNKNOWN],
  });

  test("222351 is ambiguous, and no other verdict is", async () => {
    const answerTo = (code) => resultOf(startBaidu, baiduIdentity, { body: { error_code: code } });
    expect(await answerTo(222351)).toEqual({ outcome: "mismatch", billed: "yes", ambiguous: true });
    expect(await answerTo(222354)).not.toHaveProperty("ambiguous");
  });

  test("calls at once share one token, and one new one when it expires", async () => {
    const vendor = await started(startBaidu);
    const adapter = baiduIdentity(vendor.options);
    expect([await many(adapter), vendor.tokensIssued]).toEqual([new Set(["match yes"]), 1]);
    vendor.expireTokens();
    expect([await many(adapter), vendor.tokensIssued]).toEqual([new Set(["match yes"]), 2]);
  });

  test("a token is renewed before it expires", async () => {
    const vendor = await started(startBaidu);
    const adapter = baiduIdentity(vendor.options);
    await settle(adapter);
    vi.setSystemTime(Date.now() + 28 * DAY_MS);
    expect(await many(adapter)).toEqual(new Set(["match yes"]));
    await expect.poll(() => vendor.tokensIssued).toBe(2);
    expect(vendor.hits).toBe(51);
  });

  test("a token refused twice is not fetched a third time", async () => {
    const vendor = await started(startBaidu);
    vendor.fail({ body: { error_code: 110 } });
    expect(summary(await settle(baiduIdentity(vendor.options)))).toBe("unauthorized no");
    expect([vendor.hits, vendor.tokensIssued]).toEqual([2, 2]);
  });

  /** An adapter whose token requests wait in `asked` for the test to answer them. */
  async function withManualTokens() {
    const asked = [];
    const { url } = await serve((request, response) =>
      request.url.includes("oauth") ? asked.push(response) : response.end('{"error_code":0,"log_id":9007199254740993}'),
    );
    const next = () => vi.waitUntil(() => asked.shift(), { timeout: 4000 });
    return { adapter: baiduIdentity({ apiKey: "a", secretKey: "b", endpoint: url }), next };
  }
  const GRANT = '{"access_token":"token","expires_in":2592000}';

  test("one caller's abort leaves the fetch to the others, and a log_id past 2^53 keeps its digits", async () => {
    const { adapter, next } = await withManualTokens();
    const controller = new AbortController();
    const first = adapter.call(person, { ...context(), signal: controller.signal });
    const second = settle(adapter);
    const response = await next();
    controller.abort();
    await expect(first).rejects.toMatchObject({ billed: "no" });
    response.end(GRANT);
    expect(await second).toEqual({ outcome: "match", billed: "yes", reference: "9007199254740993" });
  });

  test("a failed fetch is unbilled and not remembered, and a failed renewal is not felt", async () => {
    const { adapter, next } = await withManualTokens();
    const during = async (act) => summary((await Promise.all([settle(adapter), next().then(act)]))[0]);
    expect(await during((response) => response.destroy())).toBe("unavailable no");
    expect(await during((response) => response.end(GRANT))).toBe("match yes");
    vi.setSystemTime(Date.now() + 28 * DAY_MS);
    expect(await during((response) => response.destroy())).toBe("match yes");
  });
});

describe("Alibaba Cloud Market", () => {
  const gateway = (header) => (text) => ({ status: Number(text.slice(0, 3)), headers: { [header]: text.slice(4) } });
  codes("the gateway's codes", startAlibabaMarket, alibabaMarket, gateway("x-ca-error-code"), {
    "out_of_credit no": ["403 B403MQ", "403 B403ME"],
    "unauthorized no": ["400 A400AC", "403 B403MI", "403 A403IP"],
    "throttled no": ["429 T429PA"],
    "unavailable no": ["403 B403MO", "403 B403OD", "400 I400MP", "504 D504CO"],
    "unavailable maybe": ["504 D504TO", "500 X500ZZ"],
  });
  codes("an older gateway's messages", startAlibabaMarket, alibabaMarket, gateway("x-ca-error-message"), {
    "out_of_credit no": ["403 Quota Exhausted", "403 Quota Expired", "403 User Arrears"],
    "throttled no": ["403 Throttled by APP Flow Control"],
    "unauthorized no": ["400 Invalid AppCode `x`", "403 Unauthorized"],
    "unavailable maybe": ["504 Async Service"],
  });

  codes(
    "what the gateway answered is billed by its status",
    startAlibabaMarket,
    alibabaMarket,
    ([status, code]) => ({ status, headers: { "x-ca-request-id": "r-1", ...(code && { "x-ca-error-code": code }) } }),
    { "unavailable yes": [[200]], "unavailable no": [[500], [502], [504, "D504TO"], [500, "X500ER"], [408]] },
  );

  const market = (changes) => (options) => alibabaMarket({ ...options, ...changes });
  const zeroMatches = market({
    success: { field: "success", value: "true" },
    verdict: { field: "data.result", match: 0, mismatch: 1, notFound: [2, 3] },
  });
  codes(
    "a seller for whom 1 is a mismatch",
    startAlibabaMarket,
    zeroMatches,
    (result) => ({ body: { success: true, data: { result } } }),
    {
      "match yes": [0, "0"],
      "mismatch yes": [1],
      "not_found yes": [2, 3],
      "unavailable maybe": UNKNOWN,
    },
  );
  codes(
    "a failed call's leftover verdict",
    startAlibabaMarket,
    market({ failures: { 20010: "rejected" } }),
    (code) => ({ body: { code, result: { res: "2" } } }),
    {
      "rejected maybe": ["20010"],
      "unavailable maybe": ["2", ...UNKNOWN],
    },
  );
  codes(
    "a failure's leftover value beside a flat verdict",
    startAlibabaMarket,
    market({ success: { field: "success", value: "true" }, verdict: { field: "result", match: 1, mismatch: 0 } }),
    (success) => ({ body: { success, code: 500, result: 0 } }),
    { "mismatch yes": [true], "unavailable maybe": [false, undefined] },
  );
  const flat = market({
    success: { field: "status", value: ["01", "02"] },
    verdict: { field: "status", match: "01", mismatch: "02" },
    failures: { 202: "unsupported" },
  });
  codes("a flat response", startAlibabaMarket, flat, (status) => ({ body: { status } }), {
    "match yes": ["01"],
    "mismatch yes": ["02"],
    "unsupported maybe": ["202"],
    "unavailable maybe": [1, "2"],
  });

  test.each([{ method: "GET" }, { sendAs: "query" }, { sendAs: "json" }, {}])(
    "a three-element product by %j",
    async (how) => {
      const vendor = await started(startAlibabaMarket);
      const adapter = market({ ...how, fields: { name: "name", idNumber: "idcard", mobile: "mobile" } })(
        vendor.options,
      );
      expect([summary(await settle(adapter, withMobile)), vendor.last]).toEqual(["match yes", withMobile]);
      expect([summary(await settle(adapter, person)), vendor.hits]).toEqual(["unsupported no", 1]);
    },
  );

  test.each([
    [{ verdict: undefined }, "verdict: must be stated"],
    [{ verdict: { field: "a.b", match: 1, mismatch: "1" } }, "two meanings"],
    [{ verdict: { field: "a.b", match: 1 } }, "verdict.mismatch"],
    [{ success: undefined }, "success: must be stated"],
    [{ success: undefined, verdict: { field: "result", match: 1, mismatch: 0 } }, "success: must be stated"],
    [{ method: "GET", sendAs: "json" }, "sendAs"],
    [{ fields: { name: "a", idNumber: "a" } }, "different names"],
    [{ products: ["card_2"] }, "each element"],
    [{ fields: { name: "a", cardNumber: "b", mobile: "c" } }, "each element"],
    [{ fields: { name: "a" } }, "each element"],
    [{ failures: { 1: "mismatch" } }, "failures.1"],
  ])("the options %j are refused", async (changes, message) => {
    const { options } = await started(startAlibabaMarket);
    expect(() => market(changes)(options)).toThrow(message);
  });
});

describe.each([
  ["secretKey", startTencent, tencentIdentity],
  ["accessKeySecret", startAlibaba, alibabaIdentity],
  ["key", startJuhe, juheIdentity],
  ["secretKey", startBaidu, baiduIdentity],
  ["appCode", startAlibabaMarket, alibabaMarket],
])("credentials and options (%#)", (secret, start, create) => {
  test("a wrong secret is refused by the vendor, and a trailing line break is not part of it", async () => {
    const { options } = await started(start);
    expect(summary(await settle(create({ ...options, [secret]: "wrong" })))).toBe("unauthorized no");
    expect(summary(await settle(create({ ...options, [secret]: `${options[secret]}\n` })))).toBe("match yes");
  });

  test("a bad option is named", async () => {
    const { options } = await started(start);
    for (const [field, value] of [
      [secret, undefined],
      [secret, ""],
      ["endpoint", "vendor.example"],
      ["timeout", 1],
    ]) {
      const expected = expect.objectContaining({ code: "INVALID_CONFIG", message: expect.stringContaining(field) });
      expect(() => create({ ...options, [field]: value })).toThrow(expected);
    }
  });
});
