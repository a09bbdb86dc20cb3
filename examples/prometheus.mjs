// Exposes verimux's metrics to Prometheus, while making a call a second to a simulated vendor. It needs:
//   npm install @opentelemetry/api @opentelemetry/sdk-metrics @opentelemetry/exporter-prometheus
import { createServer } from "node:http";
import { metrics } from "@opentelemetry/api";
import { PrometheusExporter } from "@opentelemetry/exporter-prometheus";
import { MeterProvider } from "@opentelemetry/sdk-metrics";
import { createVerifier, tencentIdentity } from "verimux";
import { startTencent } from "verimux/testing";

const exporter = new PrometheusExporter({ preventServerStart: true });
metrics.setGlobalMeterProvider(new MeterProvider({ readers: [exporter] }));

const vendor = await startTencent();
const verifier = await createVerifier({
  database: "file::memory:",
  providers: { tencent: tencentIdentity(vendor.options) },
});
await verifier.sources.set("signup", { weights: "tencent:1", dailyLimit: 100_000 });
const call = () =>
  verifier
    .verify({ source: "signup", product: "id_2", name: "张三", idNumber: "11010519491231002X" })
    .catch(console.error);
await call();
setInterval(call, 1000);

const server = createServer((request, response) => exporter.getMetricsRequestHandler(request, response));
server.listen(Number(process.env.PORT ?? 9464), "127.0.0.1", () => {
  console.log(`Listening on http://127.0.0.1:${server.address().port}/metrics`);
});
