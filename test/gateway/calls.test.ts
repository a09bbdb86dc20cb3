import { once } from "node:events";
import { context, propagation, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { validate } from "@readme/openapi-parser";
import { PRODUCTS, ProviderError } from "verimux";
import { expect, onTestFinished, test, vi } from "vitest";
import { eventually, failure, PERSON, stub } from "../support/verifier.js";
import { BODY, clientOf, errorsOf, hold, openGateway, setUpGateway } from "./support.js";

const ELEMENTS = { ...PERSON, mobile: "13800138000", cardNumber: "6222021234567890128" };

test("the OpenAPI document is valid, and each product's body fits it and is served", async () => {
  const A = Object.assign(stub(), { products: Object.keys(PRODUCTS) });
  const { ask, post } = await setUpGateway({ providers: { A } });
  const { json: document } = await ask("/openapi.json", { headers: { authorization: "" } });
  expect(await validate(structuredClone(document))).toMatchObject({ valid: true, warnings: [] });
  expect((await validate({ ...structuredClone(document), info: {} })).valid).toBe(false);

  const { oneOf } = document.paths["/v1/verify"].post.requestBody.content["application/json"].schema;
  const schema = { oneOf, components: document.components };
  for (const [product, { elements }] of Object.entries(PRODUCTS)) {
    const body = { product, subject: "user-42", ...Object.fromEntries(elements.map((name) => [name, ELEMENTS[name]])) };
    expect(errorsOf(schema, body)).toEqual([]);
    expect((await post(body)).json).toMatchObject({ outcome: "match", product, provider: "A" });
    const { name: _name, ...nameless } = body;
    for (const wrong of [nameless, { ...body, source: "shop" }]) expect(errorsOf(schema, wrong)).not.toEqual([]);
  }
});

test("a mismatch is a 200, null means not given, and the call is recorded under its subject", async () => {
  const { post, verifier, A } = await setUpGateway();
  A.answer = () => ({ outcome: "mismatch" });
  expect((await post({ ...BODY, mobile: null, subject: null, deadlineMs: null })).brief).toBe("200 mismatch");
  const { json, headers } = await post({ ...BODY, subject: "user-42" });
  expect(headers.get("cache-control")).toBe("no-store");
  expect(await verifier.calls.list({ subject: "user-42" })).toMatchObject([{ requestId: json.requestId }]);
});

test("a key reaches only its own source", async () => {
  const { ask, post, url, verifier } = await setUpGateway({ source: { dailyLimit: 7, monthlyBudget: "10" } });
  await verifier.providers.set("A", { unitPrice: "0.25" });
  await verifier.sources.set("bank", { weights: "A:1" });
  const bank = clientOf(url, (await verifier.keys.create("bank")).key);
  expect((await post({ ...BODY, source: "bank" })).brief).toBe("400 INVALID_INPUT");
  await post();
  expect((await ask("/v1/usage")).json).toMatchObject({ day: { used: 1, limit: 7 }, budget: { used: "0.25" } });
  expect((await bank.ask("/v1/usage?source=shop")).json.day).toMatchObject({ used: 0, limit: null });
});

test("each failure of a call has its status", async () => {
  const { post, verifier, database, A } = await setUpGateway();
  A.answer = () => new Promise(() => {});
  expect((await post({ ...BODY, deadlineMs: 50 })).brief).toBe("504 DEADLINE_EXCEEDED");
  A.answer = () => Promise.reject(new ProviderError("unsupported", { status: 400, code: "E1" }));
  const failed = await post();
  expect(failed.brief).toBe("502 ALL_FAILED");
  expect(await verifier.calls.list({ requestId: failed.json.requestId })).toHaveLength(1);

  await verifier.providers.set("A", { open: false });
  expect((await post()).json).toMatchObject({ status: 503, code: "NO_PROVIDER", reasons: { A: "closed" } });
  await verifier.providers.set("A", { open: true });
  await verifier.sources.set("shop", { dailyLimit: 0 });
  const { brief, json, headers } = await post();
  expect(brief).toBe("429 QUOTA_EXCEEDED");
  expect(Number(headers.get("retry-after"))).toBeCloseTo((Date.parse(json.resetsAt) - Date.now()) / 1000, -1.5);
  await verifier.sources.set("shop", { open: false });
  expect((await post()).brief).toBe("403 SOURCE_CLOSED");
  await eventually(() => database.sql("DELETE FROM verimux_source"));
  await eventually(async () => expect((await post()).brief).toBe("403 UNKNOWN_SOURCE"));
  await verifier.close();
  expect((await post()).brief).toBe("503 SHUT_DOWN");
});

test("a subject that is checked too often is told when to come back", async () => {
  const { post } = await setUpGateway({ source: { subjectLimit: "1/day" } });
  await post({ ...BODY, subject: "user-42" });
  const { brief, headers } = await post({ ...BODY, subject: "user-42" });
  expect([brief, headers.get("retry-after")]).toEqual(["429 RATE_LIMITED", expect.stringMatching(/^[1-9]\d*$/)]);
});

test("an Idempotency-Key is paid for once, and holds for one input", async () => {
  const { post, A } = await setUpGateway();
  const headers = { "idempotency-key": "order-1" };
  const first = await post(BODY, headers);
  expect((await post(BODY, headers)).json).toEqual({ ...first.json, replayed: true });
  expect((await post(BODY, { "idempotency-key": '"order-1"' })).json.replayed).toBe(true);
  expect((await post({ ...BODY, name: "李四" }, headers)).brief).toBe("422 CONFLICT");
  expect((await post(BODY, { "idempotency-key": "" })).status).toBe(400);
  expect(A.hits).toBe(1);
});

test("with no secret, it says what a subject and an Idempotency-Key need", async () => {
  const { post, A } = await setUpGateway({ secret: undefined });
  for (const reply of [await post({ ...BODY, subject: "user-42" }), await post(BODY, { "idempotency-key": "1" })]) {
    expect(reply.json).toMatchObject({ status: 400, detail: expect.stringContaining("VERIMUX_SECRET") });
  }
  expect(A.hits).toBe(0);
});

test("a client that hangs up aborts its call", async () => {
  const { ask, A, verifier } = await setUpGateway();
  await verifier.providers.set("A", { timeoutMs: 60_000 });
  const { reached } = hold(A);
  const client = new AbortController();
  const asking = failure(ask("/v1/verify", { body: BODY, signal: client.signal }));
  const aborted = once((await reached).signal, "abort");
  client.abort();
  await Promise.all([asking, aborted]);
  await eventually(async () => expect(await verifier.calls.list()).toMatchObject([{ result: "ABORTED" }]));
});

test("a call joins the trace in traceparent", async () => {
  const spans = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] }).register();
  onTestFinished(() => {
    for (const api of [trace, context, propagation]) api.disable();
  });
  const { post } = await setUpGateway();
  const [traceId, spanId] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
  await post(BODY, { traceparent: `00-${traceId}-${spanId}-01` });
  expect((await post(BODY, { traceparent: "nonsense" })).status).toBe(200);
  const calls = spans.getFinishedSpans().filter(({ name }) => name === "verimux.call");
  expect(calls.map((span) => span.parentSpanContext)).toEqual([
    expect.objectContaining({ traceId, spanId }),
    undefined,
  ]);
});

test("a bug is a 500 that repeats nothing, in the reply or the log", async () => {
  const { verifier, key } = await setUpGateway();
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  const { post } = await openGateway({ ...verifier, verify: ({ name }) => Promise.reject(new TypeError(name)) }, key);
  const { brief, text } = await post();
  expect(brief).toBe("500 INTERNAL");
  expect(log).toHaveBeenCalledOnce();
  expect(`${text} ${log.mock.calls}`).not.toContain(PERSON.name);
});
