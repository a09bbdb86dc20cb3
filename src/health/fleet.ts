import { setImmediate } from "node:timers";
import type { Outbox } from "../alerts/outbox.js";
import type { AlertRecorder } from "../alerts/recorder.js";
import type { ConfigCache } from "../config/cache.js";
import { versionOf } from "../config/row.js";
import type { ErrorCode } from "../errors.js";
import type { Limits } from "../limits/limits.js";
import type { Logger } from "../log.js";
import { atMost } from "../poller.js";
import { BACKGROUND, type Database } from "../store/database.js";
import { type GivenAnswer, Health, type OtherViews } from "./health.js";
import { isInDoubt, ProviderAlerts } from "./reporting/provider-alerts.js";
import { SourceAlerts } from "./reporting/source-alerts.js";
import { AT_LIMIT, type BegunCall, isOutage, SourceCounter } from "./reporting/sources.js";
import { composeStatus, type Status, type StatusInput } from "./reporting/status.js";
import { StoreAlerts } from "./reporting/store-alerts.js";
import { Exchange } from "./sharing/exchange.js";
import { SyncSchedule } from "./sharing/schedule.js";
import { REVIEW_MS, SyncLoop } from "./sharing/sync.js";
import { fleetState, MEMBER_MS } from "./sharing/verdict.js";
import { type HealthKey, type HealthReport, keyOf, NEVER, type ProviderHealth, type Standing } from "./types.js";
import type { ProviderView } from "./view.js";

export type { GivenAnswer };

/** How long `status` and `explain` wait for a fresh view: usually, and once the database is known to be away. */
const REFRESH_MS = { usual: 2500, away: 300 };
/** A view that could not be renewed for this long means that the database is away. */
const STALE_MS = 5000;

export interface FleetContext {
  database: Database;
  config: ConfigCache;
  recorder: AlertRecorder;
  outbox: Outbox;
  limits: Limits;
  now: () => number;
  logger: Logger;
  serverless: boolean;
  /** The products that this process's adapter for each provider offers. Undefined for an admin. */
  offered: ReadonlyMap<string, readonly string[]> | undefined;
}

/** Joins this process's health to the others' views, for the alerts and `status`. Every `now` is monotonic. */
export class FleetHealth {
  readonly #context: FleetContext;
  readonly #health: Health;
  readonly #sources = new SourceCounter();
  readonly #schedule = new SyncSchedule();
  readonly #exchange: Exchange;
  readonly #providerAlerts: ProviderAlerts;
  readonly #sourceAlerts: SourceAlerts;
  readonly #storeAlerts: StoreAlerts | undefined;
  readonly #sync: SyncLoop;
  #notice: string | undefined;
  #sourcesReviewedAt = NEVER;

  constructor(context: FleetContext) {
    const { database, config, outbox, logger, serverless, offered } = context;
    this.#context = context;
    this.#health = new Health({
      onChange: (key, change) => {
        this.#providerAlerts.note(key, change);
        setImmediate(() => this.#reviewProviders(performance.now()));
      },
      onNews: (news) => {
        this.#schedule.tell(news);
        this.#sync.wake();
      },
      onAttempt: () => this.#sync.wake(),
    });
    this.#exchange = new Exchange(database, this.#health.id);
    this.#sync = new SyncLoop({
      exchange: this.#exchange,
      schedule: this.#schedule,
      sources: this.#sources,
      logger,
      serverless,
      ownViews: (now) => this.#ownViews(now),
      onTick: (now) => this.#tick(now),
      onSynced: (now) => this.#review(now),
    });
    for (const [provider, products] of offered ?? []) for (const product of products) this.of(provider, product);
    const reporting = { ...context, dateOf: this.#dateOf, versionOf: this.#versionOf };
    this.#providerAlerts = new ProviderAlerts(reporting);
    this.#sourceAlerts = new SourceAlerts(reporting);
    this.#storeAlerts = outbox.hasChannels && !serverless ? new StoreAlerts(reporting) : undefined;
    config.onPoll((notices) => this.#polled(notices?.health));
    config.onRow((_, name, entry) => entry || this.#sources.remove(name), ["source"]);
  }

  /** The same object every time. */
  of(provider: string, product: string): ProviderHealth {
    return this.#health.of(provider, product);
  }

  /** Notes a call's first answer, and says whether to put it to a second provider. */
  answered(source: string, product: string, answer: GivenAnswer, now: number): boolean {
    return this.#health.answered(source, product, answer, now);
  }

  /** Follows an answer for which anybody wanted a second opinion. `second` is undefined if none could be had. */
  compared(source: string, product: string, first: GivenAnswer, second: GivenAnswer | undefined, now: number): void {
    this.#health.compared(source, product, first, second, now);
  }

  /** Whether a negative answer of this age may be given again. It may not if that cannot be found out. */
  stillTrusts(key: HealthKey, ageMs: number): Promise<boolean> {
    const reading = this.#context.database.read((session) => isInDoubt(session, key, ageMs), BACKGROUND);
    return reading.then(
      (doubted) => !doubted,
      () => false,
    );
  }

  callEnded(source: string, result: "ok" | ErrorCode, now: number, call?: BegunCall): void {
    if (result === "ok") this.#sources.count(source, undefined, now);
    else if (result === AT_LIMIT || isOutage(result, call, now)) this.#sources.count(source, result, now);
    else if (!call?.attempts.length) return;
    this.#schedule.called(now);
    this.#sync.wake();
  }

  /** One for each product that this process has called a provider for, and at least one for each provider. */
  reports(): HealthReport[] {
    const now = performance.now();
    return [...(this.#context.offered ?? [])].flatMap(([provider, products]) => {
      const trackers = products.map((product) => this.#health.of(provider, product));
      const used = trackers.filter(({ wantedAt }) => wantedAt > NEVER).map((tracker) => tracker.report(now));
      if (used.length > 0) return used;
      const all = trackers.map((tracker) => tracker.report(now));
      return all.find(({ state }) => state !== "healthy") ?? all.slice(0, 1);
    });
  }

  async status(): Promise<Status> {
    const { config, limits, offered } = this.#context;
    let isFull: StatusInput["isFull"] = () => false;
    const findingFull = limits.findFullProviders().then((found) => {
      isFull = found;
    });
    await Promise.all([this.#refresh(), atMost(this.#refreshMs, findingFull)]);
    const { readAt, sources, outages } = this.#exchange;
    const now = performance.now();
    return composeStatus({
      config,
      groups: this.#groups(now).values(),
      calls: this.#sources.pool(sources.values(), outages.keys(), now),
      productOf: (provider) => offered?.get(provider)?.[0] ?? "id_2",
      isFull,
      isAway: this.#sync.isAway || limits.away || now - readAt > STALE_MS,
      readAt: Math.max(readAt, 0),
      now,
      dateOf: this.#dateOf,
    });
  }

  /** For `explain`: where each provider stands for this product, by the fleet's view. */
  async standings(product: string): Promise<(provider: string) => Standing> {
    await this.#refresh();
    const now = performance.now();
    const groups = this.#groups(now);
    return (provider) => {
      const { state } = fleetState(groups.get(keyOf({ provider, product })) ?? [], now);
      return state === "recovering" ? "healthy" : state;
    };
  }

  async start(): Promise<void> {
    await this.#refresh();
    await this.#storeAlerts?.reached(false, performance.now());
  }

  /** For a process that is about to be frozen: shares what is due. */
  async flush(): Promise<void> {
    this.#reviewProviders(performance.now());
    await this.#sync.flush();
  }

  /** Leaves what this process has seen for those that start later. It hands its alerts to the recorder at once. */
  async close(): Promise<void> {
    this.#schedule.hurry();
    await Promise.all([this.flush(), this.#storeAlerts?.close()]);
  }

  stop(): void {
    this.#sync.stop();
  }

  readonly #dateOf = (at: number) => new Date(this.#context.now() - (performance.now() - at));

  readonly #versionOf = ({ provider, product }: HealthKey): string => {
    const { config } = this.#context;
    return [config.rows.provider.get(provider), config.offer(provider, product)]
      .map((row) => row && versionOf(row))
      .join();
  };

  #tick(now: number): boolean {
    if (this.#context.limits.away) this.#storeAlerts?.failed(now);
    return this.#health.tick(now);
  }

  /** The configuration's poll is how an idle process hears of a change, and of an outage. */
  #polled(notice: string | undefined): void {
    const now = performance.now();
    if (notice === undefined) {
      this.#sync.isAway = true;
      this.#storeAlerts?.failed(now);
      return;
    }
    // The first poll comes before `start`, which reads.
    const before = this.#notice;
    this.#notice = notice;
    if (before === undefined) return;
    // One that can be read may still refuse writes.
    if (this.#context.limits.away) this.#storeAlerts?.failed(now);
    else void this.#storeAlerts?.reached(notice !== before, now);
    if (notice !== before || this.#sync.isAway) void this.#sync.readNow();
  }

  #refresh(): Promise<void> {
    return atMost(this.#refreshMs, this.#sync.readNow());
  }

  get #refreshMs(): number {
    return this.#sync.isAway ? REFRESH_MS.away : REFRESH_MS.usual;
  }

  #review(now: number): void {
    if (this.#sync.stopped || !this.#context.offered) return;
    const { sources, outages, readAt } = this.#exchange;
    // Nothing is new, and every wait that the last read began is over.
    if (now - readAt > MEMBER_MS && !this.#sync.isAway) return;
    const others = this.#otherViews(!this.#sync.isAway);
    this.#schedule.count(others, now);
    this.#health.follow(others, now);
    this.#reviewProviders(now);
    if (now - this.#sourcesReviewedAt < REVIEW_MS / 2) return;
    this.#sourcesReviewedAt = now;
    // An idle process does not hear the others, so it judges no source but those that it was already waiting on.
    if (now - readAt > STALE_MS && !this.#sync.isAway && !this.#sourceAlerts.isWaiting) return;
    this.#sourceAlerts.review(this.#sources.pool(sources.values(), outages.keys(), now), outages, now);
    this.#sync.mustRead ||= this.#sourceAlerts.isWaiting && !this.#sync.isAway;
    if (this.#sources.isChanged) this.#schedule.owe();
  }

  #reviewProviders(now: number): void {
    if (!this.#sync.stopped) this.#providerAlerts.review(this.#groups(now), now);
  }

  #ownViews(now: number): ProviderView[] {
    return this.#health
      .views(now)
      .map((view) => (view.suspension ? { ...view, version: this.#versionOf(view) } : view));
  }

  /** An edit ends parking, also where the process that saw it is no longer there to say so. */
  #otherViews(isHeard = true): OtherViews {
    const current = (view: ProviderView) =>
      view.suspension && view.suspension.reason !== "throttled" && view.version !== this.#versionOf(view)
        ? { ...view, suspension: undefined }
        : view;
    return new Map(Array.from(isHeard ? this.#exchange.providers : [], ([id, views]) => [id, views.map(current)]));
  }

  #groups(now: number): Map<string, ProviderView[]> {
    return this.#health.group(this.#otherViews(), this.#health.views(now));
  }
}
