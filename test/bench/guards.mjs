// Calls with a subject cap and an idempotency key, beside the peer with the same four counters.
import { compare, HEAD } from "./calls.mjs";
import { createPeer } from "./peer.mjs";
import { DATABASES, LABELS, limitedVerifier, PERSON, printTable, scoped, scratchDatabase, sideOf } from "./support.mjs";

async function measure(kind, defer) {
  const url = await scratchDatabase(kind, defer);
  const verifier = await limitedVerifier(url, defer, { secret: crypto.randomUUID() });
  await verifier.sources.set("bench", { subjectLimit: "5/day" });
  const peer = await createPeer(kind, url, defer);
  let next = 0;
  const options = () => ({ subject: `user-${next++}`, idempotencyKey: `order-${next++}` });
  const ours = { ...sideOf(verifier), call: () => verifier.verify({ source: "bench", ...PERSON }, options()) };
  const theirs = { call: () => peer.call("source", Object.values(options())) };
  return compare(LABELS[kind], ours, theirs, 64, 2);
}

export default async function run() {
  const rows = [];
  for (const kind of DATABASES) rows.push(await scoped((defer) => measure(kind, defer)));
  printTable("Calls a second, each with a new subject and a new key", HEAD, rows);
}
