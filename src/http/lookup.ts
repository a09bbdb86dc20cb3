import dns from "node:dns";
import type { LookupFunction } from "node:net";

const waiting = new Map<string, Parameters<LookupFunction>[2][]>();

/**
 * `dns.lookup`, shared by all who want a name at the same time. A lookup holds one of Node's few threads and cannot be
 * cancelled, so otherwise one name that does not resolve would hold up every other vendor's.
 */
export const sharedLookup: LookupFunction = (hostname, options, callback) => {
  const key = `${hostname} ${options.family} ${options.all}`;
  const others = waiting.get(key);
  if (others) return void others.push(callback);
  const callbacks = [callback];
  waiting.set(key, callbacks);
  dns.lookup(hostname, options, (...result) => {
    waiting.delete(key);
    for (const answer of callbacks) answer(...result);
  });
};
