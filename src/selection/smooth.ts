import { type Allowed, type Rule, sharesByWeight } from "./rule.js";
import type { Weight } from "./weights.js";

/** `weight` is the effective one. */
interface Peer extends Weight {
  configured: number;
  score: number;
  /** Whether it is allowed in the pick being made. */
  open: boolean;
}

/**
 * A success gives back this much of the configured weight, and a failure never leaves less, so that a provider
 * still gets the calls on which to recover. A fraction makes 1:3 and 100:300 behave alike.
 */
const STEP = 1 / 8;

/** nginx's smooth weighted round robin: all gain their weight, and the highest score wins and pays the total. */
export function smoothRule(weights: readonly Weight[]): Rule {
  const peers: Peer[] = weights.map(({ name, weight }) => ({ name, weight, configured: weight, score: 0, open: true }));
  const byName = new Map(peers.map((peer) => [peer.name, peer]));
  /** What the last winner paid. */
  let price = 1;

  /**
   * Unlike nginx, scores are rescaled when the total changes, so that every pick costs the same. Otherwise a pick
   * made while a heavy provider is out comes cheap, and the shares of the rest drift from their weights.
   */
  function raised({ score, weight, open }: Peer, total: number): number {
    return (total === price ? score : (score * total) / price) + (open ? weight : 0);
  }

  function contest(allowed: Allowed): { winner: Peer | undefined; total: number } {
    let total = 0;
    for (const peer of peers) {
      peer.open = allowed(peer.name);
      if (peer.open) total += peer.weight;
    }
    let winner: Peer | undefined;
    let highest = Number.NEGATIVE_INFINITY;
    for (const peer of peers) {
      const score = raised(peer, total);
      if (peer.open && score > highest) {
        winner = peer;
        highest = score;
      }
    }
    return { winner, total };
  }

  return {
    pick(allowed) {
      const { winner, total } = contest(allowed);
      if (!winner) return undefined;
      for (const peer of peers) peer.score = raised(peer, total);
      winner.score -= total;
      price = total;
      return winner.name;
    },
    peek: (allowed) => contest(allowed).winner?.name,
    shares: (allowed) => sharesByWeight(peers, allowed),
    report(name, ok) {
      const peer = byName.get(name);
      if (!peer) return;
      const step = peer.configured * STEP;
      peer.weight = ok ? Math.min(peer.weight + step, peer.configured) : Math.max(peer.weight / 2, step);
    },
  };
}
