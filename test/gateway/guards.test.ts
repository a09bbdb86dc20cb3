import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { PERSON } from "../support/verifier.js";
import { BODY, headOf, sendRaw, setUpGateway } from "./support.js";

const TEXT = JSON.stringify(BODY);
const LENGTH = `Content-Length: ${Buffer.byteLength(TEXT)}`;
const chunk = (text) => `${Buffer.byteLength(text).toString(16)}\r\n${text}\r\n`;

test("nothing but the health check and the document is served without a valid key", async () => {
  const { ask, key, id, A, verifier } = await setUpGateway();
  const revoked = await verifier.keys.create("shop");
  await verifier.keys.revoke(revoked.id);
  const nearly = key.slice(0, -1) + (key.endsWith("0") ? "1" : "0");
  const tokens = ["", id, nearly, `${key}0`, key.toUpperCase(), revoked.key, key.replace(id, "0".repeat(12))];
  for (const authorization of ["", key, `Basic ${key}`, ...tokens.map((token) => `Bearer ${token}`)]) {
    for (const [path, body] of [["/v1/verify", BODY], ["/v1/verify", "{"], [`/v1/usage?key=${key}`], ["/other"]]) {
      const { brief, headers, text } = await ask(path, { body, headers: { authorization } });
      expect([brief, headers.get("www-authenticate")]).toEqual(["401 WRONG_KEY", "Bearer"]);
      expect(text).not.toContain("vmx_");
    }
  }
  expect(A.hits).toBe(0);
  expect((await ask("/healthz", { headers: { authorization: "" } })).json).toEqual({ status: "ok" });
  expect((await ask("/v1/usage", { headers: { authorization: `bearer ${key}` } })).status).toBe(200);
  expect((await ask("/other")).brief).toBe("404 NOT_FOUND");
  const { brief, headers } = await ask("/v1/verify");
  expect([brief, headers.get("allow")]).toEqual(["405 WRONG_METHOD", "POST"]);
});

test("a bad body gets a clear 4xx that repeats none of it, and costs nothing", async () => {
  const { post, A, verifier, logger } = await setUpGateway();
  const withName = (bytes) =>
    Buffer.concat(TEXT.split(PERSON.name).map(Buffer.from).toSpliced(1, 0, Buffer.from(bytes)));
  for (const [body, headers, status, detail] of [
    ...["", TEXT.slice(0, -1), `${TEXT}x`, PERSON.idNumber].map((text) => [text, {}, 400, "valid JSON"]),
    ...["null", "1", `"${PERSON.name}"`, `[${TEXT}]`].map((text) => [text, {}, 400, "a JSON object"]),
    [`${"[".repeat(8000)}${"]".repeat(8000)}`, {}, 400, "a JSON object"],
    [TEXT.replace(`"${PERSON.idNumber}"`, "110105194912310021"), {}, 400, "idNumber"],
    [{ ...BODY, name: [PERSON.name] }, {}, 400, "name"],
    [{ ...BODY, mobile: "13800138000" }, {}, 400, "mobile"],
    [{ ...BODY, product: PERSON.name }, {}, 400, "product"],
    ...["id_number", "stickyKey", "signal", "idempotencyKey", "__proto__"].map((field) => [
      { ...BODY, [field]: "1" },
      {},
      400,
      field,
    ]),
    [{ ...BODY, [PERSON.idNumber]: 1 }, {}, 400, "unknown field"],
    ...[42, "", "x".repeat(1001)].map((subject) => [{ ...BODY, subject }, {}, 400, "subject: must be a text"]),
    ...[0, 1.5, "100", 60_001].map((deadlineMs) => [{ ...BODY, deadlineMs }, {}, 400, "deadlineMs: must be a whole"]),
    // 张三 and 郑伟 in GBK. The second is valid UTF-8 as well.
    [withName([0xd5, 0xc5, 0xc8, 0xfd]), {}, 400, "UTF-8"],
    [withName([0xd6, 0xa3, 0xce, 0xb0]), { "content-type": "application/json;charset=GBK" }, 415, "UTF-8"],
    ...["", "text/plain", "application/x-www-form-urlencoded", "application/jsonp"].map((type) => [
      TEXT,
      { "content-type": type },
      415,
      "application/json",
    ]),
    [gzipSync(TEXT), { "content-encoding": "gzip" }, 415, "compressed"],
    [TEXT + " ".repeat(16_385 - Buffer.byteLength(TEXT)), {}, 413, "16 KiB"],
    [" ".repeat(2e6), {}, 413, "16 KiB"],
  ]) {
    const { json, text } = await post(body, headers);
    expect(json).toMatchObject({ status, detail: expect.stringContaining(detail) });
    expect(text).not.toMatch(/张三|1101051949|13800138/);
  }
  expect([A.hits, (await verifier.usage.source("shop")).day.used, logger.lines]).toEqual([0, 0, []]);

  for (const body of [`\uFEFF${TEXT}`, TEXT + " ".repeat(16_384 - Buffer.byteLength(TEXT))]) {
    expect((await post(body, { "content-type": 'Application/JSON; charset="UTF-8"' })).brief).toBe("200 match");
  }
});

test("requests that are huge, slow or not HTTP are answered without waiting for their end", async () => {
  const { url, key, A, post } = await setUpGateway();
  const chunked = headOf(key, "Transfer-Encoding: chunked");
  const cases = [
    [headOf(key, "Content-Length: 10000000000"), "413 TOO_LARGE"],
    [chunked + chunk(" ".repeat(9000)).repeat(2), "413 TOO_LARGE"],
    [headOf(key, "Content-Length: 1000") + TEXT, "408 TOO_SLOW", { trickle: true }],
    [chunked + chunk(TEXT), "408 TOO_SLOW"],
    ["POST /v1/verify HTTP/1.1\r\nHost: localhost\r\nX-Slow: a", "408 TOO_SLOW", { trickle: true }],
    [headOf("wrong", "Content-Length: 1000"), "401 WRONG_KEY", { trickle: true }],
    [headOf(key, `X-Large: ${"x".repeat(20_000)}`), "431 HEADERS_TOO_LARGE"],
    [`${chunked}zz\r\n`, "400 INVALID_INPUT"],
    [headOf(key, "Content-Length: -1"), "400 INVALID_INPUT"],
    [headOf(key, LENGTH, "Transfer-Encoding: chunked") + TEXT, "400 INVALID_INPUT"],
    [headOf(key, LENGTH, "Authorization: Bearer other") + TEXT, "401 WRONG_KEY"],
    ["GET /healthz HTTP/1.1\r\nHost: a b\r\n\r\n", "400 INVALID_INPUT"],
    ["hello\r\n\r\n", "400 INVALID_INPUT"],
    ["GET /healthz HTTP/1.0\r\n\r\n", "200 ok"],
  ];
  const replies = await Promise.all(cases.map(([text, , options]) => sendRaw(url, text, options)));
  expect(replies).toEqual(cases.map(([, expected]) => expected));
  expect(A.hits).toBe(0);

  expect(await sendRaw(url, chunked + chunk(TEXT.slice(0, 9)) + chunk(TEXT.slice(9)) + chunk(""))).toBe("200 match");
  // As Java's own client asks.
  const upgrade = ["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAEAAEAA"];
  expect(await sendRaw(url, headOf(key, LENGTH, ...upgrade) + TEXT)).toBe("200 match");
  expect((await post()).brief).toBe("200 match");
});
