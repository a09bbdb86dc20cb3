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
  rate,
  scoped,
  scratchDatabase,
  sideOf,
} from "./support.mjs";

const SOURCES = 10_000;
const TARGETS = { sqlite: 2, postgresql: 5, mysql: 6 };

const anySource = () => `s${Math.floor(Math.random() * SOURCES)}`;

async function measure(kind, defer) {
  const url = await scratchDatabase(kind, defer);
  const verifier = await limitedVerifier(url, defer);
  const names = Array.from({ length: SOURCES }, (_, index) => `s${index}`);
  const fields = { weights: "A:30,B:90,C:60", dailyLimit: LIMIT, monthlyLimit: LIMIT };
  await verifier.sources.setMany(names.map((name) => ({ name, ...fields })));
  const peer = await createPeer(kind, url, defer);
  // A source's first call of the day makes its counters, on both sides. That is not what is timed here.
  const firstCalls = async () => {
    for (let source = names.pop(); source; source = names.pop())
      await Promise.all([verifier.verify({ source, ...PERSON }), peer.call(source)]);
  };
  await Promise.all(Array.from({ length: 64 }, firstCalls));
  const ours = { ...sideOf(verifier), call: () => verifier.verify({ source: anySource(), ...PERSON }) };
  const theirs = { call: () => peer.call(anySource()) };
  const cold = await compare(`${LABELS[kind]}, from each source's second call`, ours, theirs, 64, TARGETS[kind]);
  await rate(ours, 64, 10_000);
  return [cold, await compare(`${LABELS[kind]}, after 10 s more of load`, ours, theirs, 64, TARGETS[kind])];
}

export default async function run() {
  const rows = [];
  for (const kind of DATABASES) rows.push(...(await scoped((defer) => measure(kind, defer))));
  printTable("Calls a second over 10,000 sources", HEAD, rows);
}
