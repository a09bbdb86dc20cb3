// Calls spread evenly over 10,000 sources, beside the peer with as many counters.
import { compare, HEAD } from "./calls.mjs";
import { createPeer } from "./peer.mjs";
import {
  DATABASES,
  LABELS,
  LIMIT,
  limitedVerifier,
  PERSON,
  printTable,
  scoped,
  scratchDatabase,
  sideOf,
} from "./support.mjs";

const SOURCES = 10_000;
/** A source gets an allowance after 20 calls. */
const WARM_CALLS = 25;
const TARGETS = { sqlite: 2, postgresql: 5, mysql: 6 };

const anySource = () => `s${Math.floor(Math.random() * SOURCES)}`;

async function callEach(times, call) {
  let next = 0;
  const caller = async () => {
    while (next < times * SOURCES) await call(`s${next++ % SOURCES}`);
  };
  await Promise.all(Array.from({ length: 64 }, caller));
}

async function measure(kind, defer) {
  const url = await scratchDatabase(kind, defer);
  const verifier = await limitedVerifier(url, defer);
  const names = Array.from({ length: SOURCES }, (_, index) => `s${index}`);
  const fields = { weights: "A:30,B:90,C:60", dailyLimit: LIMIT, monthlyLimit: LIMIT };
  await verifier.sources.setMany(names.map((name) => ({ name, ...fields })));
  const peer = await createPeer(kind, url, defer);
  // A source's first call of the day makes its counters, on both sides. That is not what is timed here.
  await callEach(1, (source) => Promise.all([verifier.verify({ source, ...PERSON }), peer.call(source)]));
  const ours = { ...sideOf(verifier), call: () => verifier.verify({ source: anySource(), ...PERSON }) };
  const theirs = { call: () => peer.call(anySource()) };
  const cold = await compare(`${LABELS[kind]}, before allowances`, ours, theirs, 64, TARGETS[kind]);
  await callEach(WARM_CALLS, (source) => verifier.verify({ source, ...PERSON }));
  return [cold, await compare(`${LABELS[kind]}, with allowances`, ours, theirs, 64, TARGETS[kind])];
}

export default async function run() {
  const rows = [];
  for (const kind of DATABASES) rows.push(...(await scoped((defer) => measure(kind, defer))));
  printTable("Calls a second over 10,000 sources", HEAD, rows);
}
