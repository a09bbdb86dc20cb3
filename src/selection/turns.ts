import { type Allowed, type Rule, sharesByWeight } from "./rule.js";
import type { Weight } from "./weights.js";

/** A provider's next turn. In each cycle it has as many turns as its weight. */
interface Seat extends Weight {
  index: number;
  cycle: number;
  /** Turns taken in this cycle. */
  taken: number;
  /** Picks in a row at which it was due but not allowed. */
  passed: number;
}

/** Picks for which a provider keeps its place: enough for a failover, too few to owe it a burst after an outage. */
const KEEPS_PLACE_FOR_PICKS = 4;

/**
 * `round-robin` takes a provider's turns in one run, and `interleaved` takes one turn of each in rounds.
 * Each provider has its own place in the sequence. With one shared cursor, a failover would skip the rest of the
 * failed provider's run, and a few errors would cost the heavy providers much of their share.
 */
export function turnsRule(weights: readonly Weight[], interleaved: boolean): Rule {
  /** A heap with the earliest turn on top. */
  const seats: Seat[] = weights.map(({ name, weight }, index) => ({
    name,
    weight,
    index,
    cycle: 0,
    taken: 0,
    passed: 0,
  }));

  function before(a: Seat, b: Seat): boolean {
    if (a.cycle !== b.cycle) return a.cycle < b.cycle;
    return interleaved && a.taken !== b.taken ? a.taken < b.taken : a.index < b.index;
  }

  function sink(place: number): void {
    const seat = seats[place] as Seat;
    const left = seats[2 * place + 1];
    const right = seats[2 * place + 2];
    const child = left && right && before(right, left) ? right : left;
    if (!child || !before(child, seat)) return;
    const below = 2 * place + (child === left ? 1 : 2);
    seats[place] = child;
    seats[below] = seat;
    sink(below);
  }

  function due(allowed: Allowed): Seat | undefined {
    let first: Seat | undefined;
    for (const seat of seats) {
      if ((!first || before(seat, first)) && allowed(seat.name)) first = seat;
      if (first === seats[0]) break;
    }
    return first;
  }

  function moveTo(seat: Seat, cycle: number, taken: number): void {
    const finished = taken >= seat.weight;
    seat.cycle = finished ? cycle + 1 : cycle;
    seat.taken = finished ? 0 : taken;
  }

  /** A provider that stays out gives up its missed turns, and waits for its first one after the winner's. */
  function passOver(seat: Seat, winner: Seat): void {
    if (++seat.passed <= KEEPS_PLACE_FOR_PICKS && winner.cycle - seat.cycle < 2) return;
    const earlier = seat.index < winner.index;
    if (interleaved) moveTo(seat, winner.cycle, earlier ? winner.taken + 1 : winner.taken);
    else moveTo(seat, winner.cycle, earlier ? seat.weight : 0);
  }

  return {
    pick(allowed) {
      const winner = due(allowed);
      if (!winner) return undefined;
      const onTop = winner === seats[0];
      if (!onTop) for (const seat of seats) if (before(seat, winner)) passOver(seat, winner);
      winner.passed = 0;
      moveTo(winner, winner.cycle, winner.taken + 1);
      for (let place = onTop ? 0 : seats.length >>> 1; place >= 0; place--) sink(place);
      return winner.name;
    },
    peek: (allowed) => due(allowed)?.name,
    shares: (allowed) => sharesByWeight(weights, allowed),
  };
}
