import type { ConfigCache } from "../config/cache.js";
import { ROW_SCOPES } from "../fields/field.js";
import type { Caps } from "./caps.js";
import type { Target } from "./targets.js";

/** How often the lines are looked at unasked: nothing else happens when a request leaves the window, or a rest ends. */
const POLL_MS = 10;

/** Tries again to get a provider. It then either leaves the queue, or says again what it waits for. */
export type QueuedCall = () => void;

const lineOf = ({ name, product }: Target) => `${product}/${name}`;

/** The calls that wait for a provider that is at its cap or resting. Each stands in line for all that could serve it. */
export class WaitQueue {
  readonly #maxSize: number;
  readonly #waiting = new Map<QueuedCall, { arrival: number; lines: readonly string[] }>();
  readonly #capsOfLine = new Map<string, readonly Caps[]>();
  readonly #lines = new Map<string, Set<QueuedCall>>();
  #arrivals = 0;
  #edited = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(config: ConfigCache, maxSize: number) {
    this.#maxSize = maxSize;
    config.onRow(() => {
      this.#edited = true;
    }, ROW_SCOPES);
  }

  get isEmpty(): boolean {
    return this.#waiting.size === 0;
  }

  get isFull(): boolean {
    return this.#waiting.size >= this.#maxSize;
  }

  /** How many calls stand in the lines that these caps apply to. */
  countFor(caps: Caps): number {
    let count = 0;
    for (const [line, calls] of this.#lines) if (this.#capsOfLine.get(line)?.includes(caps)) count += calls.size;
    return count;
  }

  /** A call that is there already keeps its place in the lines that it had. With no targets, it leaves. */
  waitFor(call: QueuedCall, targets: readonly Target[]): void {
    const lines = targets.map(lineOf);
    for (const target of targets) this.#capsOfLine.set(lineOf(target), target.caps);
    const known = this.#waiting.get(call);
    for (const line of known?.lines ?? []) if (!lines.includes(line)) this.#lines.get(line)?.delete(call);
    for (const line of lines) this.#lines.set(line, (this.#lines.get(line) ?? new Set()).add(call));
    if (lines.length > 0) {
      this.#waiting.set(call, { arrival: known?.arrival ?? this.#arrivals++, lines });
      this.#timer ??= setInterval(() => this.advance(), POLL_MS);
    } else if (this.#waiting.delete(call) && this.isEmpty) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
  }

  /** Lets the calls try in order of arrival. A line stops at the first that stays, since the rest would stay too. */
  advance(): void {
    if (this.isEmpty) return;
    const moving = new Set(this.#lines.values());
    for (let first = this.#firstOf(moving); first; first = this.#firstOf(moving)) {
      first();
      for (const line of moving) if (line.has(first)) moving.delete(line);
    }
    // Any edit may open a way for a call further back, or close its last one.
    if (this.#edited) for (const call of this.#waiting.keys()) call();
    this.#edited = false;
  }

  #firstOf(lines: Iterable<Set<QueuedCall>>): QueuedCall | undefined {
    const arrivalOf = (call?: QueuedCall) => (call && this.#waiting.get(call)?.arrival) ?? Number.POSITIVE_INFINITY;
    let first: QueuedCall | undefined;
    for (const [head] of lines) if (arrivalOf(head) < arrivalOf(first)) first = head;
    return first;
  }
}
