// A web service that calls verify() and maps error codes to statuses. Its vendor is simulated.
//   node examples/web-service.mjs
//   curl localhost:3000/verify --json '{"name":"张三","idNumber":"11010519491231002X"}'
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { createVerifier, tencentIdentity, VerimuxError } from "verimux";
import { startTencent } from "verimux/testing";

const vendor = await startTencent({ people: [{ name: "张三", idNumber: "11010519491231002X" }] });
const verifier = await createVerifier({ providers: { tencent: tencentIdentity(vendor.options) } });
// From then on the row is the operators', so it is only created, never overwritten.
if (!(await verifier.sources.get("signup")))
  await verifier.sources.set("signup", { weights: "tencent:1", dailyLimit: 1000 });

/** None of these is a verdict on the person, so none may be shown as a mismatch. */
const STATUSES = {
  INVALID_INPUT: 400,
  SOURCE_CLOSED: 403,
  QUOTA_EXCEEDED: 429,
  ABORTED: 499,
  UNKNOWN_SOURCE: 500,
  ALL_FAILED: 502,
  NO_PROVIDER: 503,
  OVERLOADED: 503,
  STORE_UNAVAILABLE: 503,
  SHUT_DOWN: 503,
  DEADLINE_EXCEEDED: 504,
};

const app = new Hono().post("/verify", bodyLimit({ maxSize: 4096 }), async (context) => {
  const { name, idNumber, mobile } = (await context.req.json().catch(() => null)) ?? {};
  try {
    const request = { source: "signup", name, idNumber, mobile };
    const { outcome, requestId } = await verifier.verify(request, { signal: context.req.raw.signal });
    return context.json({ outcome, requestId });
  } catch (error) {
    if (!(error instanceof VerimuxError)) throw error;
    const { code, issues, requestId, resetsAt } = error;
    if (resetsAt) context.header("retry-after", resetsAt.toUTCString());
    return context.json({ code, issues, requestId }, STATUSES[code] ?? 500);
  }
});

const server = serve(
  { fetch: app.fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) },
  ({ port }) => {
    console.log(`Listening on http://127.0.0.1:${port}`);
  },
);

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, async () => {
    server.close();
    await verifier.close();
    await vendor.close();
  });
}
