import { append } from "../collections.js";
import { AwakeClock } from "./detection/clock.js";
import { Peers } from "./detection/peers.js";
import { opinionFor } from "./sharing/opinion.js";
import type { HealthListener, ProcessHealth } from "./state/process.js";
import { Tracker } from "./state/tracker.js";
import { type HealthKey, keyOf, NEVER } from "./types.js";
import type { ProviderView } from "./view.js";

export type { ProviderHealth, TrackedAttempt } from "./types.js";

/** One provider's answer to an identity check. */
export interface GivenAnswer {
  readonly provider: string;
  readonly outcome: string;
  readonly ambiguous?: boolean;
}

/** The views of other processes, by their ids. */
export type OtherViews = ReadonlyMap<string, readonly ProviderView[]>;

const isNegative = ({ outcome }: GivenAnswer) => outcome === "mismatch" || outcome === "not_found";

/** The health of every provider and product, learnt from real calls alone: this process's, and what others have told. */
export class Health {
  readonly id: string;
  readonly trackers: Tracker[] = [];
  readonly #byProvider = new Map<string, Map<string, Tracker>>();
  readonly #process: ProcessHealth;
  /** A provider that may be late in other processes, which wait to hear whether the rest are as quick as ever. */
  #suspect: { provider: string; since: number } | undefined;
  #toldOfPeersAt = NEVER;

  constructor(listener: HealthListener, id: string = crypto.randomUUID(), random: () => number = Math.random) {
    this.id = id;
    this.#process = { clock: new AwakeClock(), peers: new Peers(), listener, random, attempts: 0 };
  }

  /** The same object every time. */
  of(provider: string, product: string): Tracker {
    return this.#byProvider.get(provider)?.get(product) ?? this.#add({ provider, product });
  }

  /** Notes a call's first answer, and says whether to put it to a second provider. */
  answered(source: string, product: string, answer: GivenAnswer, now: number): boolean {
    return this.of(answer.provider, product).answered(source, isNegative(answer), now);
  }

  /** Follows an answer for which anybody wanted a second opinion. `second` is undefined if none could be had. */
  compared(source: string, product: string, first: GivenAnswer, second: GivenAnswer | undefined, now: number): void {
    if (!isNegative(first)) return;
    const tracker = this.of(first.provider, product);
    if (second?.outcome === "match") tracker.checked(source, "contradicted", now);
    else if (second && this.of(second.provider, product).confirms(source, now))
      tracker.checked(source, "confirmed", now);
    else tracker.checked(source, "unchecked", now);
  }

  /** Lets time pass where no call does. True while any attempt is out. */
  tick(now: number): boolean {
    let isBusy = false;
    const suspect = this.#suspect;
    for (const tracker of this.trackers) {
      tracker.catchUp(now);
      isBusy ||= tracker.inFlight > 0;
      if (!suspect || this.#toldOfPeersAt >= suspect.since) continue;
      if (tracker.key.provider === suspect.provider || tracker.wellAt < suspect.since) continue;
      this.#toldOfPeersAt = now;
      this.#process.listener.onNews("evidence");
    }
    return isBusy;
  }

  /** What to tell the others: of the providers that this process has called. */
  views(now: number): ProviderView[] {
    return this.trackers.filter(({ wantedAt }) => wantedAt > NEVER).map((tracker) => tracker.view(now));
  }

  /** All processes' views of each provider and product, by `keyOf`, in an order that is the same everywhere. */
  group(others: OtherViews, own: readonly ProviderView[]): Map<string, ProviderView[]> {
    const groups = new Map<string, ProviderView[]>();
    for (const id of [this.id, ...others.keys()].sort()) {
      for (const view of others.get(id) ?? own) append(groups, keyOf(view), view);
    }
    return groups;
  }

  /** Acts on what the others have seen, for the providers and products that `of` has been asked about. */
  follow(others: OtherViews, now: number): void {
    const own = new Map(this.trackers.map((tracker) => [tracker, tracker.view(now)]));
    const groups = this.group(others, [...own.values()]);
    const all = [...groups.values()];
    this.#suspect = undefined;
    for (const [tracker, view] of own) {
      const views = groups.get(keyOf(view)) ?? [];
      const opinion = views.length > 1 ? opinionFor(view, views, all, now) : undefined;
      tracker.follow(opinion, now);
      if (opinion?.lateSince !== undefined) this.#suspect = { provider: view.provider, since: opinion.lateSince };
    }
  }

  #add(key: HealthKey): Tracker {
    const tracker = new Tracker(key, this.#process);
    const byProduct = this.#byProvider.get(key.provider) ?? new Map();
    this.#byProvider.set(key.provider, byProduct.set(key.product, tracker));
    this.trackers.push(tracker);
    return tracker;
  }
}
