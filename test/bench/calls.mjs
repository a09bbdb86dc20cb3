// verify() with every limit and the ledger on, beside the peer on the same database. The provider does nothing.
import { createPeer } from "./peer.mjs";
import {
  DATABASES,
  figure,
  helper,
  interleave,
  LABELS,
  limitedVerifier,
  median,
  printTable,
  rate,
  ratio,
  scoped,
  scratchDatabase,
  sideOf,
} from "./support.mjs";

const ROUND_MS = 1000;
const TARGETS = {
  sqlite: { 1: 3, 64: 4 },
  postgresql: { 1: 10, 64: 12 },
  mysql: { 1: 18, 64: 18 },
};
const REDIS = process.env.VERIMUX_TEST_REDIS_URL;

export async function compare(label, ours, peer, inFlight, target) {
  const [us, them] = await interleave([ours, peer], (side) => rate(side, inFlight, ROUND_MS));
  return [label, inFlight, figure(median(us)), figure(median(them)), ratio(us, them), `${target}x`];
}

export const HEAD = ["", "In flight", "verimux", "Peer", "Ratio (range)", "Target"];

async function delayed(kind, defer) {
  const url = new URL(await scratchDatabase(kind, defer));
  const port = await helper("delay-proxy.mjs", [url.hostname, url.port || (kind === "mysql" ? "3306" : "5432")], defer);
  url.host = `127.0.0.1:${port}`;
  const sides = [sideOf(await limitedVerifier(url.href, defer)), await createPeer(kind, url.href, defer)];
  const [us, them] = await interleave(sides, async (side) => 1000 / (await rate(side, 1, ROUND_MS)));
  return [LABELS[kind], figure(median(us)), figure(median(them)), ratio(them, us)];
}

export default async function run() {
  const rows = [];
  for (const kind of DATABASES) {
    await scoped(async (defer) => {
      const url = await scratchDatabase(kind, defer);
      const ours = sideOf(await limitedVerifier(url, defer));
      const peer = await createPeer(kind, url, defer);
      for (const inFlight of [64, 1])
        rows.push(await compare(LABELS[kind], ours, peer, inFlight, TARGETS[kind][inFlight]));
      if (kind !== "sqlite" || !REDIS) return;
      const onRedis = await createPeer("redis", REDIS, defer);
      for (const inFlight of [64, 1]) rows.push(await compare("SQLite, peer on Redis", ours, onRedis, inFlight, 1.5));
    });
  }
  printTable("Calls a second", HEAD, rows);

  const far = [];
  for (const kind of DATABASES.slice(1)) far.push(await scoped((defer) => delayed(kind, defer)));
  if (far.length > 0)
    printTable("Milliseconds added to one call, database 1 ms away", ["", "verimux", "Peer", "Better by (range)"], far);
}
