// What users assemble today: cockatiel, with rate-limiter-flexible for a source and a provider counter.
import Database from "better-sqlite3";
import { CountBreaker, circuitBreaker, handleAll, TimeoutStrategy, timeout, wrap } from "cockatiel";
import Redis from "ioredis";
import mysql from "mysql2";
import pg from "pg";
import { RateLimiterMySQL, RateLimiterPostgres, RateLimiterRedis, RateLimiterSQLite } from "rate-limiter-flexible";
import { LIMIT, PERSON, WEIGHTS } from "./support.mjs";

const OPTIONS = { points: LIMIT, duration: 86_400, tableName: "peer", clearExpiredByTimeout: false };

const created = (Limiter, options) =>
  new Promise((resolve, reject) => {
    const limiter = new Limiter({ ...OPTIONS, ...options }, (error) =>
      setImmediate(() => (error ? reject(error) : resolve(limiter))),
    );
  });

const LIMITERS = {
  sqlite(url, defer) {
    // A file of its own, with the same durability as ours.
    const storeClient = new Database(`${url.slice("file:".length)}.peer`);
    storeClient.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
    defer(() => storeClient.close());
    return created(RateLimiterSQLite, { storeClient, storeType: "better-sqlite3" });
  },
  postgresql(url, defer) {
    const storeClient = new pg.Pool({ connectionString: url });
    defer(() => storeClient.end());
    return created(RateLimiterPostgres, {
      storeClient,
      storeType: "pool",
      schemaName: new URL(url).searchParams.get("schema"),
    });
  },
  mysql(url, defer) {
    const storeClient = mysql.createPool(url);
    defer(() => storeClient.promise().end());
    return created(RateLimiterMySQL, { storeClient, storeType: "pool", dbName: new URL(url).pathname.slice(1) });
  },
  redis(url, defer) {
    const storeClient = new Redis(url);
    defer(() => storeClient.quit());
    return new RateLimiterRedis({ ...OPTIONS, storeClient, duration: 600, keyPrefix: `verimux-bench-${process.pid}` });
  },
};

export async function createPeer(kind, url, defer, request = async () => ({ outcome: "match" })) {
  const limiter = await LIMITERS[kind](url, defer);
  let total = 0;
  const providers = Object.entries(WEIGHTS).map(([name, weight]) => {
    total += weight;
    const breaker = circuitBreaker(handleAll, {
      halfOpenAfter: 1000,
      breaker: new CountBreaker({ threshold: 0.2, size: 50 }),
    });
    const policy = wrap(breaker, timeout(3000, { strategy: TimeoutStrategy.Aggressive, abortOnReturn: false }));
    return { name, upTo: total, policy };
  });
  return {
    async call(source = "source", guards = []) {
      for (const key of guards) await limiter.consume(key);
      await limiter.consume(source);
      const draw = Math.random() * total;
      const { name, policy } = providers.find(({ upTo }) => draw < upTo);
      await limiter.consume(name);
      return policy.execute(({ signal }) => request(PERSON, signal));
    },
  };
}
