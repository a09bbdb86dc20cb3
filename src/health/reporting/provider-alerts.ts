import type { AlertRow } from "../../alerts/draft.js";
import type { AlertRecorder, Decision, Draft } from "../../alerts/recorder.js";
import type { ConfigCache } from "../../config/cache.js";
import { providerAlertAge, readProviderAlerts } from "../../store/health.js";
import type { Session } from "../../store/session.js";
import { DAY_MS } from "../../time.js";
import { uncheckedRun } from "../sharing/pooling.js";
import { fleetState } from "../sharing/verdict.js";
import { type HealthChange, type HealthKey, keyOf } from "../types.js";
import type { ProviderView } from "../view.js";

/** An episode with no end on record is over after this long: the process that saw it may have died. */
const EPISODE_MS = 3_600_000;
/** A vendor that flaps gets this many `provider_down` alerts in this time. If it then stays down, that is told later. */
const FLAP_ALERTS = 2;
const FLAP_MS = 600_000;

/** What an alert is about: a provider's row as it is now, and one of its products. */
export interface ProviderSubject {
  entry: AlertRow;
  product: string;
  /** Changes with each edit of its rows. */
  version: string;
}

export type ProviderEvent = (HealthChange | { type: "answers"; reason: string }) & { since?: Date };

function decide(event: ProviderEvent, { entry, product, version }: ProviderSubject): Decision {
  const reason = "reason" in event ? event.reason : null;
  const draft = (type: Draft["type"], topic: string = type): Draft => ({
    subject: `${topic}\t${crypto.randomUUID()}`,
    type,
    scope: "provider",
    entry,
    facts: { reason, product, since: event.since ?? null },
  });
  return async (session) => {
    const latest = (...types: Draft["type"][]) => readProviderAlerts(session, entry.name, product, types);
    const unlessTold = async (type: Draft["type"], topic: string, forMs: number, ...endedBy: Draft["type"][]) => {
      const [last] = await latest(type, ...endedBy);
      return last?.subject.startsWith(topic) && last.ageMs < forMs ? undefined : draft(type, topic);
    };

    if (event.type === "answers") return unlessTold("provider_answers", `answers\t${reason}`, EPISODE_MS);
    // An edit of the row frees the provider, so being parked after one is news again.
    if (event.type === "parked")
      return unlessTold("provider_account", `account\t${reason}\t${version}`, DAY_MS, "provider_recovered");
    if (event.type === "recovered") {
      const [last] = await latest("provider_down", "provider_account", "provider_recovered");
      return last && last.type !== "provider_recovered" ? draft("provider_recovered") : undefined;
    }
    // People have to be checked again, so this is told whatever else has been.
    if (reason === "wrong_answers") return unlessTold("provider_down", reason, EPISODE_MS, "provider_recovered");
    const recent = await latest("provider_down", "provider_recovered");
    if (recent[0]?.type === "provider_down" && recent[0].ageMs < EPISODE_MS) return undefined;
    const downs = recent.filter(({ type, ageMs }) => type === "provider_down" && ageMs < FLAP_MS);
    return downs.length < FLAP_ALERTS ? draft("provider_down") : "later";
  };
}

/** Each alert that casts doubt on negative answers, and for how long after it they may still be wrong. */
const DOUBTS = [
  { type: "provider_down", topic: "wrong_answers", lastsMs: 5000 },
  { type: "provider_answers", topic: "answers\tmany_negatives", lastsMs: EPISODE_MS },
];

/** Whether an alert since then has said that a negative answer of this age may be wrong. */
export async function isInDoubt(session: Session, key: HealthKey, ageMs: number): Promise<boolean> {
  for (const { type, topic, lastsMs } of DOUBTS) {
    const alertAgeMs = await providerAlertAge(session, key, type, topic);
    if (alertAgeMs !== undefined && alertAgeMs - lastsMs < ageMs) return true;
  }
  return false;
}

/** Raises an alert once an episode, whichever process sees it first. */
export function raise(recorder: AlertRecorder, event: ProviderEvent, subject: ProviderSubject): void {
  const kind = event.type === "down" || event.type === "recovered" ? "health" : event.type;
  recorder.consider(`${kind}/${subject.entry.name}/${subject.product}`, decide(event, subject));
}

export interface ProviderAlertsContext {
  config: ConfigCache;
  recorder: AlertRecorder;
  versionOf(key: HealthKey): string;
  dateOf(at: number): Date;
}

/** Tells of a provider's sickness and recovery once they are the fleet's, and not just this process's. */
export class ProviderAlerts {
  readonly #context: ProviderAlertsContext;
  readonly #waiting = new Map<string, HealthChange>();
  /** The run of equal answers that this process has told of. */
  readonly #runs = new Map<string, string>();

  constructor(context: ProviderAlertsContext) {
    this.#context = context;
  }

  note(key: HealthKey, change: HealthChange): void {
    // Even one process's wrong key needs a person.
    if (change.type === "parked") this.#raise(key, change);
    if (change.type !== "parked") this.#waiting.set(keyOf(key), change);
    else if (this.#waiting.get(keyOf(key))?.type === "recovered") this.#waiting.delete(keyOf(key));
  }

  review(groups: ReadonlyMap<string, readonly ProviderView[]>, now: number): void {
    const { dateOf } = this.#context;
    for (const [name, views] of groups) {
      const key = views[0] as HealthKey;
      const run = uncheckedRun(views, now);
      if (run && this.#runs.get(name) !== run.reason)
        this.#raise(key, { type: "answers", reason: run.reason, since: dateOf(run.sinceAt) });
      if (run) this.#runs.set(name, run.reason);
      else this.#runs.delete(name);

      const change = this.#waiting.get(name);
      if (!change) continue;
      const { state, reason, sinceAt = now } = fleetState(views, now);
      if ((state === "healthy") !== (change.type === "recovered")) continue;
      this.#waiting.delete(name);
      this.#raise(key, reason === "wrong_answers" ? { ...change, since: dateOf(sinceAt) } : change);
    }
  }

  #raise(key: HealthKey, event: ProviderEvent): void {
    const { config, recorder, versionOf } = this.#context;
    const { provider: name, product } = key;
    const fields = config.rows.provider.get(name)?.fields;
    if (!fields) return;
    const channels = config.offer(name, product)?.fields.channels ?? fields.channels;
    raise(recorder, event, { entry: { name, fields: { ...fields, channels } }, product, version: versionOf(key) });
  }
}
