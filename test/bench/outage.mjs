// Four verifiers at 20 calls a second each, through a minute in which their database refuses or is silent.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import {
  DATABASES,
  figure,
  LABELS,
  limitedVerifier,
  PERSON,
  printTable,
  SILENT,
  scoped,
  scratchDatabase,
  steadily,
} from "./support.mjs";

const [WARM_MS, OUTAGE_MS, SOURCES] = [30_000, 60_000, 1000];

/** A proxy to the database, and the function that breaks it for good. */
async function breakable(url, fault, defer) {
  const { hostname, port } = url;
  const sockets = [];
  let broken = false;
  const server = createServer((client) => {
    sockets.push(client.on("error", () => {}));
    if (broken) return;
    const upstream = connect(Number(port || (url.protocol === "mysql:" ? 3306 : 5432)), hostname);
    sockets.push(upstream.on("error", () => {}));
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  url.host = `127.0.0.1:${server.address().port}`;
  const refuse = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  defer(refuse);
  return () => {
    broken = true;
    if (fault === "refused") refuse();
    else for (const socket of sockets) socket.unpipe();
  };
}

/** By Zipf's law: the second source has half the calls of the first, and so on. */
const uneven = () => `s${Math.floor((SOURCES + 1) ** Math.random()) - 1}`;

async function measure(kind, fault, spread, defer) {
  const url = new URL(await scratchDatabase(kind, defer));
  const breakIt = await breakable(url, fault, defer);
  const verifiers = [];
  while (verifiers.length < 4) verifiers.push(await limitedVerifier(url.href, () => {}, { logger: SILENT }));
  defer(() => Promise.all(verifiers.map((verifier) => verifier.close())));
  const rows = Array.from({ length: spread ? SOURCES : 0 }, (_, i) => ({
    name: `s${i}`,
    weights: "A:1",
    dailyLimit: 1e6,
  }));
  await verifiers[0].sources.setMany(rows);
  await sleep(2000);
  const call = (verifier) => verifier.verify({ source: spread ? uneven() : "bench", ...PERSON });
  await steadily(verifiers, 20, WARM_MS, call);
  breakIt();
  const ends = await steadily(verifiers, 20, OUTAGE_MS, call);
  const served = `${figure((100 * ends.filter(({ code }) => !code).length) / ends.length)}%`;
  return [LABELS[kind], fault, spread ? "1,000, uneven" : 1, served, spread ? "95% (aim)" : "99.9%"];
}

export default async function run() {
  const cases = DATABASES.slice(1).flatMap((kind) => [
    [kind, "refused", false],
    [kind, "silent", false],
    [kind, "refused", true],
  ]);
  const rows = await Promise.all(cases.map((settings) => scoped((defer) => measure(...settings, defer))));
  printTable("Limited calls served in a 60 s outage", ["", "Outage", "Sources", "Served", "Target"], rows);
}
