// Places new tenants on four SQLite shards of unequal size, one of them new, so that they end up equally full.
// Each shard is a provider, and the source's weights follow a load function that counts the shards' rows.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "libsql";
import { createRouter } from "verimux";
import { z } from "zod";

const folder = await mkdtemp(join(tmpdir(), "verimux-shards-"));

function openShard(name, capacity, tenants) {
  const file = new Sqlite(join(folder, `${name}.db`));
  file.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE tenant (name TEXT PRIMARY KEY)");
  const insert = file.prepare("INSERT INTO tenant (name) VALUES (?)");
  for (let index = 0; index < tenants; index++) insert.run(`${name}-${index}`);
  return {
    capacity,
    count: () => file.prepare("SELECT count(*) AS count FROM tenant").get().count,
    close: () => file.close(),
    async call({ tenant }) {
      insert.run(tenant);
      return { shard: name };
    },
  };
}

const shards = {
  north: openShard("north", 1000, 500),
  south: openShard("south", 2000, 600),
  west: openShard("west", 1000, 200),
  fresh: openShard("fresh", 2000, 0),
};
const each = (read) => Object.fromEntries(Object.entries(shards).map(([name, shard]) => [name, read(shard)]));

const router = await createRouter({
  database: `file:${join(folder, "verimux.db")}`,
  input: z.object({ tenant: z.string() }),
  providers: shards,
  balanceEveryMs: 200, // the default of 10 s suits a real pace of sign-ups
});
router.balance.setLoad("signup", () => ({
  loads: each((shard) => shard.count()),
  capacities: each((shard) => shard.capacity),
  incoming: 500,
}));
await router.sources.set("signup", {
  weights: "north:1,south:1,west:1,fresh:1",
  autoBalance: "fill",
  strategy: "smooth",
});

let placed = 0;
for (;;) {
  await sleep(placed === 0 ? 1000 : 300);
  const full = each((shard) => (100 * shard.count()) / shard.capacity);
  const levels = Object.entries(full).map(([name, percent]) => `${name} ${percent.toFixed(1).padStart(4)}%`);
  const { effectiveWeights } = await router.explain("signup");
  console.log(`${String(placed).padStart(4)} placed | ${levels.join("  ")} | weights ${effectiveWeights}`);
  if (Math.max(...Object.values(full)) - Math.min(...Object.values(full)) < 1) break;
  for (let index = 0; index < 250; index++) await router.call("signup", { tenant: `tenant-${placed++}` });
}
console.log(`Level after ${placed} new tenants.`);

await router.close();
for (const shard of Object.values(shards)) shard.close();
await rm(folder, { recursive: true });
