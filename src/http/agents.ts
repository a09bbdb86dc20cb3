import http from "node:http";
import https from "node:https";
import { sharedLookup } from "./lookup.js";

/** Below the 5 s after which Node and Apache drop an idle socket. Node shortens it when a Keep-Alive header asks. */
const IDLE_MS = 4_000;

const agents = (options: http.AgentOptions) => ({
  http: new http.Agent({ ...options, lookup: sharedLookup }),
  https: new https.Agent({ ...options, lookup: sharedLookup }),
});
// Node unrefs a pooled socket while it is idle, so none holds the process open.
// The TCP probe delay is the one that axios sets on every request: any other costs system calls each time.
const pooled = agents({ keepAlive: true, keepAliveMsecs: 60_000, timeout: IDLE_MS });
const singleUse = agents({ keepAlive: false });

/** Origins whose idle sockets are not to be trusted, and until when. */
const distrusted = new Map<string, number>();

/** Gives each request to this URL's origin a new connection, until every socket now in the pool has expired. */
export function avoidReuse(url: string): void {
  distrusted.set(new URL(url).origin, performance.now() + IDLE_MS + 1_000);
}

export function agentsFor(url: string): typeof pooled {
  if (distrusted.size === 0) return pooled;
  const now = performance.now();
  for (const [origin, until] of distrusted) if (until <= now) distrusted.delete(origin);
  return distrusted.has(new URL(url).origin) ? singleUse : pooled;
}
