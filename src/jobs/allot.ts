/** Jobs that are alike for allotting: the same nodes can run them, and they started on the same one. */
interface Kind {
  able: readonly Seat[];
  home: Seat | undefined;
}

interface Seat {
  id: string;
  load: number;
  jobs: Map<Kind, string[]>;
}

/** The cheapest way found to pass one job's worth of load to a node. It ends with a job of `kind` from `from`. */
interface Way {
  moves: number;
  step?: { from: Seat; kind: Kind };
}

function put(seat: Seat, kind: Kind, name: string): void {
  if (!seat.jobs.get(kind)?.push(name)) seat.jobs.set(kind, [name]);
  seat.load++;
}

/** Shortest paths, where taking a job from its home costs a move and bringing it back saves one. */
function waysFrom(start: Seat): Map<Seat, Way> {
  const ways = new Map<Seat, Way>([[start, { moves: 0 }]]);
  const queue = new Set([start]);
  for (const from of queue) {
    queue.delete(from);
    const sofar = ways.get(from)?.moves ?? 0;
    for (const kind of from.jobs.keys()) {
      for (const to of kind.able) {
        const moves = sofar + Number(from === kind.home) - Number(to === kind.home);
        if (moves >= (ways.get(to)?.moves ?? Number.POSITIVE_INFINITY)) continue;
        ways.set(to, { moves, step: { from, kind } });
        queue.add(to);
      }
    }
  }
  return ways;
}

/** Passes one job's worth of load on from `start`, if that is more even, or as even with fewer moves. */
function improve(start: Seat): boolean {
  const ways = waysFrom(start);
  const [best] = [...ways]
    .filter(([{ load }, { moves }]) => start.load - load >= (moves < 0 ? 1 : 2))
    .sort(([a, aWay], [b, bWay]) => a.load - b.load || aWay.moves - bWay.moves);
  if (!best) return false;
  for (let [to, { step }] = best; step; to = step.from, step = ways.get(to)?.step) {
    const names = step.from.jobs.get(step.kind) ?? [];
    put(to, step.kind, String(names.pop()));
    if (names.length === 0) step.from.jobs.delete(step.kind);
    step.from.load--;
  }
  return true;
}

/**
 * Spreads jobs as evenly as the nodes' definitions allow, and among such spreads moves the fewest: a minimum-cost
 * flow. Of jobs that are alike, those later in `jobs` move first. A job that no node defines is left out.
 */
export function allot(
  defines: ReadonlyMap<string, ReadonlySet<string>>,
  jobs: readonly { name: string; node: string | null }[],
): Map<string, string> {
  const seats = Array.from(defines.keys(), (id): Seat => ({ id, load: 0, jobs: new Map() }));
  const kinds = new Map<string, Kind>();
  const homeless: [Kind, string][] = [];
  for (const { name, node } of jobs) {
    const able = seats.filter(({ id }) => defines.get(id)?.has(name));
    const home = able.find(({ id }) => id === node);
    const key = `${home?.id}/${able.map(({ id }) => id)}`;
    const kind = kinds.get(key) ?? { able, home };
    kinds.set(key, kind);
    if (home) put(home, kind, name);
    else if (able.length > 0) homeless.push([kind, name]);
  }
  for (const [kind, name] of homeless) {
    const emptiest = kind.able.reduce((least, seat) => (seat.load < least.load ? seat : least));
    put(emptiest, kind, name);
  }
  while (seats.toSorted((a, b) => b.load - a.load).some(improve));
  return new Map(seats.flatMap(({ id, jobs }) => [...jobs.values()].flat().map((name) => [name, id] as const)));
}
