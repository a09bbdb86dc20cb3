/** Orders texts alike in every process and locale. Writers lock rows in this order, so that none can deadlock another. */
export const byKey = (a: string, b: string) => (a < b ? -1 : Number(a > b));

export const byName = (a: { name: string }, b: { name: string }) => byKey(a.name, b.name);

/** The value of a key, which `create` makes if there is none. */
export function entryOf<K, V>(map: Map<K, V>, key: K, create: (key: K) => V): V {
  let value = map.get(key);
  if (value === undefined) {
    value = create(key);
    map.set(key, value);
  }
  return value;
}

/** Adds a value to the list of a key. */
export function append<K, V>(map: Map<K, V[]>, key: K, value: V): void {
  if (!map.get(key)?.push(value)) map.set(key, [value]);
}

/** A map that keeps its latest entries, in two generations, since finding a Map's oldest key gets slow. */
export class RecentMap<T> {
  #young = new Map<string, T>();
  #old = new Map<string, T>();
  readonly #max: number;

  constructor(max: number) {
    this.#max = max;
  }

  get(key: string): T | undefined {
    return this.#young.get(key) ?? this.#old.get(key);
  }

  set(key: string, value: T): void {
    if (this.#young.size >= this.#max / 2) [this.#old, this.#young] = [this.#young, new Map()];
    this.#young.set(key, value);
  }
}
