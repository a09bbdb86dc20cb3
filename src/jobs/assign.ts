import { append } from "../collections.js";

/** Jobs that are alike for assigning: the same nodes can run them, and they started on the same one. */
interface JobGroup {
  able: readonly NodeLoad[];
  home: NodeLoad | undefined;
}

interface NodeLoad {
  id: string;
  load: number;
  jobs: Map<JobGroup, string[]>;
}

/** The cheapest way found to pass one job's worth of load to a node. It ends with a job of `group` from `from`. */
interface Path {
  moves: number;
  step?: { from: NodeLoad; group: JobGroup };
}

function put(node: NodeLoad, group: JobGroup, name: string): void {
  append(node.jobs, group, name);
  node.load++;
}

/** Shortest paths, where taking a job from its home costs a move and bringing it back saves one. */
function pathsFrom(start: NodeLoad): Map<NodeLoad, Path> {
  const paths = new Map<NodeLoad, Path>([[start, { moves: 0 }]]);
  const queue = new Set([start]);
  for (const from of queue) {
    queue.delete(from);
    const sofar = paths.get(from)?.moves ?? 0;
    for (const group of from.jobs.keys()) {
      for (const to of group.able) {
        const moves = sofar + Number(from === group.home) - Number(to === group.home);
        if (moves >= (paths.get(to)?.moves ?? Number.POSITIVE_INFINITY)) continue;
        paths.set(to, { moves, step: { from, group } });
        queue.add(to);
      }
    }
  }
  return paths;
}

/** Passes one job's worth of load on from `start`, if that is more even, or as even with fewer moves. */
function improve(start: NodeLoad): boolean {
  const paths = pathsFrom(start);
  const [best] = [...paths]
    .filter(([{ load }, { moves }]) => start.load - load >= (moves < 0 ? 1 : 2))
    .sort(([a, aPath], [b, bPath]) => a.load - b.load || aPath.moves - bPath.moves);
  if (!best) return false;
  for (let [to, { step }] = best; step; to = step.from, step = paths.get(to)?.step) {
    const names = step.from.jobs.get(step.group) ?? [];
    put(to, step.group, String(names.pop()));
    if (names.length === 0) step.from.jobs.delete(step.group);
    step.from.load--;
  }
  return true;
}

/**
 * Spreads jobs as evenly as the nodes' definitions allow, and among such spreads moves the fewest: a minimum-cost
 * flow. Of jobs that are alike, those later in `jobs` move first. A job that no node defines is left out.
 */
export function assignJobs(
  defines: ReadonlyMap<string, ReadonlySet<string>>,
  jobs: readonly { name: string; node: string | null }[],
): Map<string, string> {
  const nodes = Array.from(defines.keys(), (id): NodeLoad => ({ id, load: 0, jobs: new Map() }));
  const groups = new Map<string, JobGroup>();
  const unowned: [JobGroup, string][] = [];
  for (const { name, node } of jobs) {
    const able = nodes.filter(({ id }) => defines.get(id)?.has(name));
    const home = able.find(({ id }) => id === node);
    const key = `${home?.id}/${able.map(({ id }) => id)}`;
    const group = groups.get(key) ?? { able, home };
    groups.set(key, group);
    if (home) put(home, group, name);
    else if (able.length > 0) unowned.push([group, name]);
  }
  for (const [group, name] of unowned) {
    const emptiest = group.able.reduce((least, node) => (node.load < least.load ? node : least));
    put(emptiest, group, name);
  }
  while (nodes.toSorted((a, b) => b.load - a.load).some(improve));
  return new Map(nodes.flatMap(({ id, jobs }) => [...jobs.values()].flat().map((name) => [name, id] as const)));
}
