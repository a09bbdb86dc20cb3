// The gateway with every limit and the ledger on, beside a bare Hono route and Hono with the peer stack. Each server
// is a process of its own, and the load comes from this one. The provider does nothing.
import { fork } from "node:child_process";
import { once } from "node:events";
import autocannon from "autocannon";
import {
  DATABASES,
  figure,
  interleave,
  LABELS,
  median,
  PERSON,
  printTable,
  ratio,
  scoped,
  scratchDatabase,
} from "./support.mjs";

const KIND = DATABASES.includes("postgresql") ? "postgresql" : "sqlite";
const ROUND_S = 2;
const MEMORY_STEP = 250_000;
const MEMORY_STEPS = Number(process.env.MEMORY_STEPS ?? 4);

async function start(side, defer) {
  const args = [side, side === "bare" ? "" : await scratchDatabase(KIND, defer)];
  const execArgv = ["--expose-gc", "--disable-warning=MaxListenersExceededWarning"];
  const child = fork(new URL("gateway-server.mjs", import.meta.url), args, { execArgv });
  defer(() => child.kill() && once(child, "exit"));
  const next = async () => (await once(child, "message"))[0];
  return { ...(await next()), ask: (question) => child.send(question) && next() };
}

async function load({ url, ask }, key, options) {
  const before = await ask("cpu");
  const times = [];
  const running = autocannon({
    url: `${url}/v1/verify`,
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body: JSON.stringify({ product: "id_2", ...PERSON }),
    ...options,
  });
  // Its own histogram has whole milliseconds.
  running.on("response", (_client, _status, _bytes, ms) => times.push(ms));
  const { non2xx, errors, duration } = await running;
  if (non2xx + errors > 0) throw new Error(`${non2xx + errors} requests failed`);
  const cpuUs = ((await ask("cpu")).cpuUs - before.cpuUs) / times.length;
  return { rate: times.length / duration, cpuUs, ms: median(times) };
}

export default function run() {
  return scoped(async (defer) => {
    const sides = [];
    for (const side of ["gateway", "bare", ...(KIND === "postgresql" ? ["peer"] : [])])
      sides.push(await start(side, defer));
    const [gateway] = sides;
    const measure = (connections, duration, rounds) =>
      interleave(sides, (side) => load(side, gateway.key, { connections, duration }), rounds);
    const [busy, alone] = [await measure(64, ROUND_S, 5), await measure(1, 1, 3)];
    const of = (samples, name) => samples.map((sample) => sample[name]);
    printTable(
      `The gateway on ${LABELS[KIND]}: 64 connections, and the median time with one`,
      ["", "Requests a second", "The gateway has (range)", "Target", "CPU µs a request", "Median ms"],
      busy.map((samples, index) => [
        ["Gateway", "Bare Hono", "Hono with the peer"][index],
        figure(median(of(samples, "rate"))),
        index > 0 ? ratio(of(busy[0], "rate"), of(samples, "rate")) : "",
        ["", "0.6x", "2x"][index],
        figure(median(of(samples, "cpuUs"))),
        figure(median(of(alone[index], "ms"))),
      ]),
    );

    const rows = [];
    for (let step = 0; step <= MEMORY_STEPS; step++) {
      if (step > 0) await load(gateway, gateway.key, { connections: 64, amount: MEMORY_STEP });
      const { heapUsed, rss } = await gateway.ask("heap");
      rows.push([figure(step * MEMORY_STEP), figure(heapUsed / 2 ** 20), figure(rss / 2 ** 20)]);
    }
    printTable("The gateway's memory", ["Further requests", "Heap MB", "Resident MB"], rows);
  });
}
