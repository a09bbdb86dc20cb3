import { hash } from "node:crypto";
import { text } from "node:stream/consumers";
import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { ProviderError } from "../../src/errors.js";
import { httpProvider } from "../../src/http/index.js";
import { context, inputs, person, serve, withMobile } from "./support.js";

/** Calls a provider whose vendor sends back what it received. */
async function mirrored(options, input = person, status = 200) {
  const server = await serve(async (request, response) => {
    const { method, url, headers } = request;
    response.writeHead(status).end(JSON.stringify({ method, url, headers, body: await text(request) }));
  });
  const defaults = { request: () => ({}), response: ({ body }) => body };
  const provider = httpProvider({ ...defaults, ...options, url: server.url + (options.url ?? "") });
  return provider.call(input, context());
}

describe("requests", () => {
  test("a query is encoded and added to the URL's own, by GET", async () => {
    const request = () => ({ query: { name: "张 &x=1#", skip: undefined, n: 0 } });
    expect(await mirrored({ url: "/v?key=k", request })).toMatchObject({
      method: "GET",
      url: "/v?key=k&name=%E5%BC%A0%20%26x%3D1%23&n=0",
    });
  });

  test.each([
    [{ json: person }, "application/json", JSON.stringify(person)],
    [{ form: { a: "1+1", b: true } }, "application/x-www-form-urlencoded", "a=1%2B1&b=true"],
    [{ body: "<a/>", headers: { "Content-Type": "text/xml" } }, "text/xml", "<a/>"],
    [{ json: 1, headers: { "Content-Type": "text/json" } }, "text/json", "1"],
  ])("%j goes by POST", async (parts, type, body) => {
    const seen = await mirrored({ request: async () => parts });
    expect(seen).toMatchObject({ method: "POST", body, headers: { "content-type": type } });
  });

  test("the method, the fixed headers and the request id arrive", async () => {
    const request = (_, { requestId }) => ({ headers: { "idempotency-key": requestId } });
    expect(await mirrored({ method: "put", headers: { "X-Key": "k\n" }, request })).toMatchObject({
      method: "PUT",
      headers: { "x-key": "k", "idempotency-key": "request-1" },
    });
  });

  test.each([
    ["throws", ({ name }) => JSON.parse(name)],
    ["returns the fields bare", (input) => input],
    ["returns two bodies", () => ({ json: {}, form: {} })],
    ["puts a line break in a header", () => ({ headers: { a: "1\r\nb: 2" } })],
  ])("a request function that %s costs nothing and shows nothing", async (_, request) => {
    const error = await mirrored({ request }).catch((thrown) => thrown);
    expect(error).toMatchObject({ name: "AdapterError", billed: "no" });
    expect(inspect(error, { depth: null })).not.toContain(person.name);
  });
});

describe("a mobile", () => {
  test("that is never read makes the call unsupported", async () => {
    const request = ({ name, idNumber }) => ({ json: { name, idNumber } });
    await expect(mirrored({ request }, withMobile)).rejects.toMatchObject({ kind: "unsupported", billed: "no" });
    await expect(mirrored({ request }, person)).resolves.toBeDefined();
  });

  test.each([
    [(input) => ({ json: input }), withMobile.mobile],
    [(input) => ({ form: input }), withMobile.mobile],
    [(input) => ({ json: { ...input } }), withMobile.mobile],
    [({ mobile }) => ({ json: hash("md5", mobile) }), hash("md5", withMobile.mobile)],
  ])("may be sent in any form (%#)", async (request, sent) => {
    expect((await mirrored({ request }, withMobile)).body).toContain(sent);
  });

  test("in an input that is not a person is the user's own business", async () => {
    expect(await mirrored({}, { address: "here", mobile: "1" })).toMatchObject({ method: "GET" });
  });
});

test.each([
  ["card_3", ({ name, idNumber }) => ({ json: { name, idNumber } }), "CARD_NUMBER_NOT_SENT"],
  ["card_3", ({ name, cardNumber }) => ({ json: { name, cardNumber } }), "ID_NUMBER_NOT_SENT"],
  ["mobile_2", ({ name }) => ({ json: { name } }), "MOBILE_NOT_SENT"],
])("%s is not answered by a check of fewer elements (%#)", async (product, request, code) => {
  const { url, sockets } = await serve(() => {});
  const provider = httpProvider({ url, products: [product], request, response: () => 1 });
  const failure = { kind: "unsupported", sent: false, code };
  await expect(provider.call(inputs[product], { ...context(), product })).rejects.toMatchObject(failure);
  expect(sockets).toEqual([]);
});

describe("responses", () => {
  test("what a response function throws is never quoted", async () => {
    const error = await mirrored({ response: (_, { name }) => JSON.parse(name) }).catch((thrown) => thrown);
    expect(error).toMatchObject({ kind: "unavailable", billed: "maybe", cause: { name: "SyntaxError" } });
    expect(inspect(error, { depth: null })).not.toContain(person.name);
  });

  test.each([
    ["<!DOCTYPE html><html>Down</html>", { kind: "unavailable", code: "RESPONSE_NOT_READ" }],
    ["", { kind: "unavailable", code: "RESPONSE_NOT_READ" }],
    ['{"data":{"same":tr', { kind: "unavailable", code: "MALFORMED_JSON" }],
    ['{"result":{"same":true}}', { name: "AdapterError", cause: { name: "TypeError" } }],
  ])("a TypeError over %j is the vendor's fault only if that is no reply", async (reply, expected) => {
    const { url } = await serve((_, response) => response.end(reply));
    const provider = httpProvider({ url, request: () => ({}), response: ({ body }) => body.data.same });
    await expect(provider.call(person, context())).rejects.toMatchObject({ ...expected, billed: "maybe" });
  });

  test("otherStatus may answer, reclassify, or leave it to the status", async () => {
    const forbidden = (otherStatus) => mirrored({ otherStatus }, person, 403);
    const dry = () => Promise.reject(new ProviderError("out_of_credit"));
    expect(await forbidden(() => ({ outcome: "not_found" }))).toEqual({ outcome: "not_found" });
    await expect(forbidden(dry)).rejects.toMatchObject({ kind: "out_of_credit" });
    for (const otherStatus of [undefined, () => undefined, ({ body }) => body.error.code]) {
      await expect(forbidden(otherStatus)).rejects.toMatchObject({ kind: "unauthorized", status: 403 });
    }
  });
});

describe("a code or reference", () => {
  const key = "SK_LIVE_4F9A1C";
  const failing = (details) => () => Promise.reject(new ProviderError("throttled", { retryAfterMs: 5, ...details }));

  test.each([
    { headers: { authorization: `Bearer ${key}` } },
    { headers: { authorization: `Basic ${btoa(`me:${key}`)}` } },
    { url: `/?key=${key}` },
    ...[
      { headers: { cookie: `a=1; session=${key}` } },
      { query: { key } },
      { form: { key } },
      { json: { auth: [{ key }] } },
      { body: `<key>${key}</key>` },
    ].map((parts) => ({ parts, request: () => parts })),
  ])("that echoes the key in %j is dropped", async ({ parts: _, ...options }) => {
    const echo = () => ({ outcome: "match", reference: `r-${key}` });
    expect(await mirrored({ ...options, response: echo })).toEqual({ outcome: "match" });
    expect(await mirrored({ ...options, otherStatus: echo }, person, 404)).toEqual({ outcome: "match" });
    const failure = (response) => mirrored({ ...options, response }).catch((thrown) => thrown);
    const errors = [
      await failure(failing({ code: `BAD_${key}`, reference: "r-1" })),
      await failure(failing({ code: "SLOW", reference: key })),
      await failure(() => Promise.reject(Object.assign(new Error(), { code: key }))),
    ];
    expect(errors).toMatchObject([{ kind: "throttled", retryAfterMs: 5, reference: "r-1" }, { code: "SLOW" }, {}]);
    expect(inspect(errors, { depth: null })).not.toContain(key);
  });

  test.each([
    ["password", key, (url) => url.replace("//", `//me:${key}@`)],
    ["path", "k3y0fmine", (url) => `${url}/v6/k3y0fmine/check`],
    ["path, after a colon", "k3y0fmine", (url) => `${url}/app7:k3y0fmine/check`],
    ["path, with no digit", "abcdefghijklmnopqrst", (url) => `${url}/abcdefghijklmnopqrst`],
  ])("that echoes a key in the URL's %s is dropped", async (_, echoed, withKey) => {
    const { url } = await serve((_, response) => response.end(echoed));
    const response = ({ body }) => ({ reference: body });
    const provider = httpProvider({ url: withKey(url), request: () => ({}), response });
    expect(await provider.call(person, context())).toEqual({});
  });

  test("is kept when it shares only a short value, a word of the path or the request id with the request", async () => {
    const options = {
      url: "/verification?v=1&format=json",
      headers: { authorization: `Bearer ${key}` },
      request: (_, { requestId }) => ({ json: { requestId, type: 100 } }),
    };
    for (const reference of ["1", "json-1-100", "BEARER_EXPIRED", "VERIFICATION_FAILED", "request-1"]) {
      expect(await mirrored({ ...options, response: () => ({ reference }) })).toEqual({ reference });
      const details = { code: reference, reference };
      await expect(mirrored({ ...options, response: failing(details) })).rejects.toMatchObject(details);
    }
  });
});

test.each([
  [{ url: "vendor.example/secret" }, "url"],
  [{ url: "file:///secret" }, "url"],
  [{ method: "FETCH" }, "method"],
  [{ headers: { "x-key": undefined } }, "headers.x-key"],
  [{ response: undefined }, "response"],
  [{ timeout: 5 }, "timeout"],
])("the options %j are refused", (options, field) => {
  const create = () => httpProvider({ url: "http://127.0.0.1", request: () => ({}), response: () => 1, ...options });
  expect(create).toThrow(expect.objectContaining({ code: "INVALID_CONFIG", message: expect.stringContaining(field) }));
  expect(create).not.toThrow(/secret/);
});
