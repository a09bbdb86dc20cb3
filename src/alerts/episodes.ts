import { hash } from "node:crypto";
import type { ConfigCache } from "../config/cache.js";
import type { Entry } from "../config/row.js";
import type { HealthChange } from "../health/health.js";
import { readAlerts, readSubjects, retireSubjects } from "../store/alerts.js";
import type { Scope } from "../store/config.js";
import type { Database } from "../store/database.js";
import { databaseNow } from "../store/leases.js";
import type { Session } from "../store/session.js";
import { DAY_MS } from "../time.js";
import type { AlertRecorder, Decision, Draft } from "./recorder.js";

/** An episode with no end on record is over after this long: the process that saw it may have died. */
const EPISODE_MS = 3_600_000;
/** A vendor that flaps gets this many `provider_down` alerts in this time. If it then stays down, that is told later. */
const FLAP_ALERTS = 2;
const FLAP_MS = 600_000;

const digest = (text: string) => hash("sha256", text, "base64url");

/** A provider's latest alerts of these types, newest first, with their ages by the database's clock. */
async function latest(session: Session, name: string, types: string[]) {
  const now = await databaseNow(session);
  const alerts = await readAlerts(session, { scope: "provider", name, types, limit: 4 * FLAP_ALERTS });
  return alerts.map(({ type, subject, recordedAt }) => ({ type, subject, ageMs: now - recordedAt }));
}

function decide(change: HealthChange, entry: Entry<"provider">): Decision {
  const draft = (type: Draft["type"], topic: string = type): Draft => ({
    subject: `${topic}\t${crypto.randomUUID()}`,
    type,
    scope: "provider",
    entry,
    facts: { reason: "reason" in change ? change.reason : null },
  });
  return async (session) => {
    if (change.type === "parked") {
      // An edit of the row frees the provider, so being parked after one is news again.
      const topic = `account\t${change.reason}\t${digest(entry.text)}`;
      const [last] = await latest(session, entry.name, ["provider_account", "provider_recovered"]);
      return last?.subject.startsWith(topic) && last.ageMs < DAY_MS ? undefined : draft("provider_account", topic);
    }
    if (change.type === "recovered") {
      const [last] = await latest(session, entry.name, ["provider_down", "provider_account", "provider_recovered"]);
      return last && last.type !== "provider_recovered" ? draft("provider_recovered") : undefined;
    }
    const recent = await latest(session, entry.name, ["provider_down", "provider_recovered"]);
    if (recent[0]?.type === "provider_down" && recent[0].ageMs < EPISODE_MS) return undefined;
    const downs = recent.filter(({ type, ageMs }) => type === "provider_down" && ageMs < FLAP_MS);
    return downs.length < FLAP_ALERTS ? draft("provider_down") : "later";
  };
}

/** Turns one process's view of a provider into alerts that come once an episode, whichever process sees it first. */
export function noteHealth(recorder: AlertRecorder, change: HealthChange, entry: Entry<"provider">): void {
  recorder.consider(`${change.type === "parked" ? "account" : "health"}/${entry.name}`, decide(change, entry));
}

const INVALID = "invalid\t";
const rowTopic = (scope: Scope, name: string) => `${INVALID}${digest(`${scope}/${name}`)}\t`;

/** One alert for each way in which SQL has broken a row, however many processes and restarts see it, until it is mended. */
export function noteValidity(
  recorder: AlertRecorder,
  scope: Scope,
  name: string,
  entry: Entry<Scope> | undefined,
): void {
  const topic = rowTopic(scope, name);
  if (!entry?.issues.length) {
    recorder.consider(
      `mended/${topic}`,
      async (session) => void (await retireSubjects(session, await readSubjects(session, topic))),
    );
    return;
  }
  const reason = entry.issues.map(({ field, message }) => `${field}: ${message}`).join("; ");
  const draft: Draft = { subject: topic + digest(reason), type: "config_invalid", scope, entry, facts: { reason } };
  recorder.consider(topic, () => draft);
}

/** At the start, for rows that were mended while no process was there to see it. */
export async function forgetMended(database: Database, config: ConfigCache): Promise<void> {
  const open = await database.read((session) => readSubjects(session, INVALID));
  if (open.length === 0) return;
  const invalid = (["source", "provider"] as const).flatMap((scope) =>
    [...config.rows[scope].values()].filter(({ issues }) => issues.length > 0).map(({ name }) => rowTopic(scope, name)),
  );
  const topics = new Set(invalid);
  const mended = open.filter((subject) => !topics.has(subject.slice(0, subject.lastIndexOf("\t") + 1)));
  if (mended.length > 0) await database.write((session) => retireSubjects(session, mended));
}
