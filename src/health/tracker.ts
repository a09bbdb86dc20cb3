import type { AttemptResult } from "../errors.js";
import type { AwakeClock } from "./clock.js";
import { Detector, type Finding, type Sign } from "./detector.js";
import { Episode } from "./episode.js";
import { Flight, type FlightOwner } from "./flight.js";
import { Hold } from "./hold.js";
import { Illness, Ramp } from "./recovery.js";
import type { HealthChange, HealthReport, ProviderHealth, Sickness, Standing, TrackedAttempt } from "./types.js";
import type { Witnesses } from "./witnesses.js";

/** What one answer weighs in the recent latency. */
const RECENT_WEIGHT = 0.1;

/** What all providers of a process have in common. */
interface Shared {
  readonly clock: AwakeClock;
  readonly witnesses: Witnesses;
  /** Attempts claimed so far. */
  claims: number;
}

/** One provider's state: healthy, sick, ramping up and healthy again, with a rest or a parking laid over any of them. */
export class Tracker implements ProviderHealth, FlightOwner {
  latencyMs: number | undefined;
  readonly #detector: Detector;
  readonly #episode: Episode;
  #illness: Illness | undefined;
  #hold: Hold | undefined;
  #inFlight = 0;
  #healthySince = 0;
  /** Attempts claimed up to these counts say nothing of the present stage of the illness, or of the present hold. */
  #stageClaim = 0;
  #holdClaim = 0;

  constructor(
    private readonly provider: string,
    private readonly shared: Shared,
    onChange: (change: HealthChange) => void,
  ) {
    this.#detector = new Detector(shared.clock, shared.witnesses, this.#onBad.bind(this));
    this.#episode = new Episode(provider, onChange);
  }

  standing(now: number): Standing {
    this.#catchUp(now);
    const held = this.#hold?.standing(now) ?? "healthy";
    if (held !== "healthy") return held;
    return this.#sick?.probes.isDue(now, this.shared.claims) === false ? "sick" : "healthy";
  }

  claim(now: number, lastResort: boolean): TrackedAttempt | undefined {
    const ramp = this.#illness?.ramp;
    if (!lastResort && (ramp?.hasRoom === false || this.#detector.isSwamped(now))) return undefined;
    const flight = new Flight(this, ++this.shared.claims);
    this.#inFlight++;
    ramp?.admit();
    if (this.#hold?.waitMs(now) === 0) {
      flight.probe = true;
      this.#hold.probe(now);
    }
    if (this.#sick?.probes.isDue(now, flight.claim)) {
      flight.probe = true;
      this.#scheduleProbe(this.#sick, now);
    }
    return flight;
  }

  free(): void {
    if (this.#hold?.state !== "parked") return;
    this.#hold = undefined;
    this.#holdClaim = this.shared.claims;
  }

  report(now: number): HealthReport {
    this.#catchUp(now);
    const illness = this.#illness;
    return {
      provider: this.provider,
      state: this.#hold?.state ?? (illness ? (illness.ramp ? "recovering" : "sick") : "healthy"),
      reason: (this.#hold ?? illness)?.reason ?? null,
      usualLatencyMs: this.#detector.latency.usualMs ?? null,
      inFlight: this.#inFlight,
      retryInMs: (this.#hold ?? this.#sick?.probes)?.waitMs(now) ?? null,
    };
  }

  onSent(flight: Flight, now: number): void {
    this.#detector.sent(flight, now);
  }

  onEnd(flight: Flight, result: AttemptResult, now: number, retryAfterMs: number | undefined): void {
    this.#inFlight--;
    const wasSent = flight.position > 0;
    const finding = wasSent ? this.#detector.ended(flight, result, now) : "nothing";
    if (flight.probe && (!wasSent || result === "unsupported" || result === "rejected")) {
      this.#hold?.returnProbe(now);
      this.#sick?.probes.hasten();
    }
    this.#followHold(flight, result, now, retryAfterMs);
    if (this.#illness) this.#followIllness(this.#illness, flight, finding, now);
    this.#catchUp(now);
    if (result !== "ok") return;
    this.latencyMs ??= flight.durationMs;
    this.latencyMs += (flight.durationMs - this.latencyMs) * RECENT_WEIGHT;
    if (!this.#illness && !this.#hold && flight.claim > this.#holdClaim) this.#episode.well(this.#healthySince, now);
  }

  /** The illness, unless the provider is already ramping back up. */
  get #sick(): Illness | undefined {
    return this.#illness?.ramp ? undefined : this.#illness;
  }

  #catchUp(now: number): void {
    this.#detector.sweep(now);
    if (!this.#illness?.ramp?.isDone(now)) return;
    this.#illness = undefined;
    this.#healthySince = now;
  }

  #followHold(flight: Flight, result: AttemptResult, now: number, retryAfterMs: number | undefined): void {
    const hold = this.#hold;
    const current = flight.claim > this.#holdClaim;
    if (result === "out_of_credit" || result === "unauthorized") {
      if (!current && hold?.state !== "resting") return;
      this.#holdFor(new Hold(result), now, undefined);
      this.#episode.parked(result);
    } else if (result === "throttled") {
      if (hold?.state !== "parked") this.#holdFor(hold ?? new Hold(result), now, retryAfterMs);
    } else if (hold && current) {
      // A rested provider that fails in some other way is no longer throttling, and is judged like any other.
      const failed = result === "unavailable" || result === "timeout";
      if (result === "ok" || (failed && hold.state === "resting")) this.#hold = undefined;
    }
  }

  #holdFor(hold: Hold, now: number, retryAfterMs: number | undefined): void {
    hold.extend(now, retryAfterMs);
    this.#hold = hold;
    this.#holdClaim = this.shared.claims;
  }

  #onBad(flight: Flight, sign: Sign, proven: boolean, now: number): void {
    if (proven && !this.#sick) this.#fall(flight, sign === "late" ? "hanging" : sicknessOf(flight), now);
    // Lateness moves traffic at once, but may be a hiccup. Nobody is told until a failure or a late probe bears it out.
    const sick = this.#sick;
    if (sick && (sign === "failed" || flight.claim > this.#stageClaim)) this.#episode.down(sick.reason, now);
  }

  #fall(flight: Flight, reason: Sickness, now: number): void {
    const illness = this.#illness ?? new Illness(reason, flight.position, this.#detector.hasStopped);
    this.#illness = illness;
    illness.reason = reason;
    this.#enterStage(illness, undefined);
    this.#scheduleProbe(illness, now);
  }

  #followIllness(illness: Illness, flight: Flight, finding: Finding, now: number): void {
    const { ramp, stopped } = illness;
    if (finding === "good" && flight.position > illness.position) illness.stopped = false;
    if (flight.claim <= this.#stageClaim) {
      if (finding !== "late" || illness.reason !== "hanging") return;
      // What seemed to hang has come back: see at once whether the hiccup is over.
      illness.reason = "slow";
      illness.probes.hasten();
    } else if (ramp) {
      ramp.ended(finding);
      if (!ramp.hasFailed) return;
      this.#fall(flight, sicknessOf(flight), now);
      this.#episode.down(illness.reason, now);
    } else if (finding === "good") {
      this.#enterStage(illness, new Ramp(now, stopped));
    } else if (illness.isSlowForGood(finding, now)) {
      this.#detector.latency.forget();
      this.#enterStage(illness, new Ramp(now, stopped));
    } else if (finding !== "nothing") {
      illness.reason = finding === "late" ? "slow" : sicknessOf(flight);
    }
  }

  #enterStage(illness: Illness, ramp: Ramp | undefined): void {
    illness.ramp = ramp;
    this.#stageClaim = this.shared.claims;
    this.#detector.trusted = ramp !== undefined;
    this.#detector.restart();
  }

  #scheduleProbe(illness: Illness, now: number): void {
    illness.probes.schedule(now, this.shared.claims, this.#detector.latency.usualMs);
  }
}

function sicknessOf(failure: Flight): Sickness {
  return failure.result === "timeout" ? "hanging" : "failing";
}
