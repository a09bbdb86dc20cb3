import { type Rule, sharesByWeight } from "./rule.js";
import type { Weight } from "./weights.js";

/** `weight` is the effective one. */
interface Peer extends Weight {
  configured: number;
  score: number;
}

/**
 * A success gives back this much of the configured weight, and a failure never leaves less, so that a provider
 * still gets the calls on which to recover. A fraction makes 1:3 and 100:300 behave alike.
 */
const STEP = 1 / 8;

/** nginx's smooth weighted round robin: all gain their weight, and the highest score wins and pays the total. */
export function smoothRule(weights: readonly Weight[]): Rule {
  const peers: Peer[] = weights.map(({ name, weight }) => ({ name, weight, configured: weight, score: 0 }));
  const byName = new Map(peers.map((peer) => [peer.name, peer]));

  return {
    pick(allowed) {
      let best: Peer | undefined;
      let total = 0;
      for (const peer of peers) {
        if (!allowed(peer.name)) continue;
        peer.score += peer.weight;
        total += peer.weight;
        if (!best || peer.score > best.score) best = peer;
      }
      if (best) best.score -= total;
      return best?.name;
    },
    peek(allowed) {
      let best: Peer | undefined;
      for (const peer of peers) {
        if (allowed(peer.name) && (!best || peer.score + peer.weight > best.score + best.weight)) best = peer;
      }
      return best?.name;
    },
    shares: (allowed) => sharesByWeight(peers, allowed),
    report(name, ok) {
      const peer = byName.get(name);
      if (!peer) return;
      const step = peer.configured * STEP;
      peer.weight = ok ? Math.min(peer.weight + step, peer.configured) : Math.max(peer.weight / 2, step);
    },
  };
}
