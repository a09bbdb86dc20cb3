// A host application with the usual monitoring. It prints all that its monitoring saw.
import { subscribe } from "node:diagnostics_channel";
import { createRequire, syncBuiltinESMExports } from "node:module";
import { context, propagation, trace } from "@opentelemetry/api";
import { HttpInstrumentation } from "@opentelemetry/instrumentation-http";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
new HttpInstrumentation({ headersToSpanAttributes: { client: { requestHeaders: ["authorization"] } } });
const http = createRequire(import.meta.url)("node:http");
syncBuiltinESMExports();
const paths = [];
for (const name of ["request.created", "request.start", "request.error", "response.finish"]) {
  subscribe(`http.client.${name}`, ({ request }) => paths.push(request.path));
}

const { createVerifier, httpProvider, wecom } = await import("verimux");
const [url] = process.argv.slice(2);
const vendor = httpProvider({
  url: `${url}/hunter2/check`,
  headers: { authorization: "hunter2" },
  request: (query) => ({ query }),
  response: () => ({ outcome: "match" }),
});
const verifier = await createVerifier({
  database: "file::memory:",
  providers: { A: vendor },
  channels: { ops: wecom({ url: `${url}/robot?key=hunter2` }) },
});
await verifier.sources.set("signup", { weights: "A:1" });

const baggage = propagation.createBaggage({ user: { value: "42" } });
await trace
  .getTracer("host")
  .startActiveSpan("host", {}, propagation.setBaggage(context.active(), baggage), async (span) => {
    const person = { source: "signup", name: "张三", idNumber: "11010519491231002X" };
    // The second call reuses the connection.
    await verifier.verify(person);
    await verifier.verify(person);
    await verifier.alerts.test();
    await new Promise((resolve) => http.get(`${url}/own?page=1`, (response) => response.resume().on("close", resolve)));
    span.end();
  });
await verifier.close();
const spans = exporter
  .getFinishedSpans()
  .map(({ name, attributes, events, status }) => ({ name, attributes, events, status }));
console.log(JSON.stringify({ spans, paths }));
