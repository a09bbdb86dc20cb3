import type { Attempt, AttemptResult } from "../errors.js";
import { STALE_SOCKET } from "../http/message.js";
import { type Charge, isOwedBySource, type LimitRefusal, type Limits } from "../limits/limits.js";
import type { Provider } from "../provider.js";
import type { EndedAttempt } from "../records/records.js";
import type { WaitQueue } from "../routing/queue.js";
import type { Choice } from "../routing/routes.js";
import type { Target } from "../routing/targets.js";
import type { Telemetry } from "../telemetry.js";
import { DAY_MS } from "../time.js";
import type { Call, IdempotencyKey } from "./call.js";
import type { AttemptEnd } from "./classify.js";
import type { Deadline } from "./deadline.js";
import { KeyInUse, refused } from "./failure.js";
import type { CallReporter } from "./report.js";
import { send } from "./send.js";

export interface AttemptsContext {
  adapters: ReadonlyMap<string, Provider<unknown, unknown>>;
  limits: Limits;
  queue: WaitQueue;
  reporter: CallReporter;
  telemetry: Telemetry;
}

export interface AttemptOptions {
  purpose: EndedAttempt["purpose"];
  deadline: Deadline;
  /** False once the database has failed this call, so that it is not waited for again. */
  waitsForStore: boolean;
  /** Told when the request leaves. It may give a timeout in place of the provider's own. */
  onSend?(choice: Choice): number | undefined;
}

const NO_CHARGES: readonly Charge[] = [];

/** A socket that had gone stale, and a bug in the adapter, say nothing about the vendor. */
const resultForHealth = ({ result, code }: AttemptEnd): AttemptResult =>
  code === STALE_SOCKET || result === "adapter_error" ? "unsupported" : result;

function fillIn(attempt: Attempt, { result, billed, status, code, reference }: AttemptEnd, durationMs: number): void {
  attempt.result = result;
  attempt.billed = billed;
  attempt.durationMs = Math.round(durationMs * 100) / 100;
  if (status !== undefined) attempt.status = status;
  if (code !== undefined) attempt.code = code;
  if (reference !== undefined) attempt.reference = reference;
}

/** Makes single attempts: reserves the charges, sends the request, and gives back what was not spent. */
export class Attempts {
  readonly #context: AttemptsContext;

  constructor(context: AttemptsContext) {
    this.#context = context;
  }

  /**
   * Gives how the attempt ended, or why this provider's limits refused it, or nothing if its cap has shrunk meanwhile.
   * Throws if the whole call must stop.
   */
  async run(call: Call, choice: Choice, options: AttemptOptions): Promise<AttemptEnd | LimitRefusal | undefined> {
    const { adapters, limits, queue, reporter, telemetry } = this.#context;
    const { target, tracked, selector, at } = choice;
    const { purpose, deadline } = options;
    const isShadow = purpose === "shadow";
    let granted = NO_CHARGES;
    let end: AttemptEnd | undefined;
    let now = 0;
    try {
      const own = call.charges ? NO_CHARGES : limits.callCharges(call, at);
      const charges = limits.attemptCharges(isShadow ? undefined : call.source, target, at);
      const reserving = this.#reserve([...own, ...charges], options, call.key);
      const refusal = reserving instanceof Promise ? await reserving : reserving;
      if (refusal?.error && own.includes(refusal.charge)) throw refused(refusal.error);
      if (refusal) return refusal;
      call.charges ??= own;
      granted = charges;

      const sentAt = performance.now();
      // No money is spent after the deadline, even if its timer is late.
      deadline.throwIfEnded(sentAt);
      if (!target.caps.every((caps) => caps.maySend(sentAt))) return undefined;
      const attempt: Attempt = { provider: target.name, result: "cancelled", billed: "maybe", durationMs: 0 };
      if (!isShadow) call.attempts.push(attempt);
      tracked.sent(sentAt);
      for (const caps of target.caps) caps.sent(sentAt);
      const timeoutMs = options.onSend?.(choice) ?? target.timeoutMs;
      const adapter = adapters.get(target.name) as Provider<unknown, unknown>;
      const request = () => send(adapter, call, deadline, timeoutMs, sentAt);
      const span = call.span && telemetry.startAttempt(call.span, target.name);
      end = await (span ? telemetry.within(span, request) : request());

      now = performance.now();
      fillIn(attempt, end, now - sentAt);
      const { timeZone } = target.entry.fields;
      const ended = { attempt, at, timeZone, price: target.unitPrice, sent: end.sent !== false, purpose };
      reporter.attemptEnded(call, ended, span, end.error);
      // A timeout that was cut short to save the deadline is not the provider's own.
      if (end.result === "timeout" && timeoutMs < target.timeoutMs) end = { ...end, result: "cancelled" };
      return end;
    } finally {
      const result = end ? resultForHealth(end) : "cancelled";
      limits.settle(granted, end !== undefined && end.billed !== "no");
      tracked.end(result, now || performance.now(), end?.retryAfterMs);
      if (result === "ok" || result === "unavailable" || result === "timeout")
        selector?.report(target.name, result === "ok");
      for (const caps of target.caps) caps.release(end !== undefined);
      queue.advance();
    }
  }

  /** Throws if the call's own limits would refuse it at even the cheapest of these. It holds nothing afterwards. */
  async checkLimits(call: Call, targets: readonly Target[], deadline: Deadline): Promise<void> {
    const { limits } = this.#context;
    const cheapest = targets.reduce((best, next) => (Number(next.unitPrice) < Number(best.unitPrice) ? next : best));
    const budget = limits.attemptCharges(call.source, cheapest, call.at).filter(isOwedBySource);
    const own = [...limits.callCharges(call, call.at), ...budget];
    const refusal = await this.#reserve(own, { deadline, waitsForStore: true });
    if (refusal?.error) throw refused(refusal.error);
    if (!refusal) limits.settle(own, false);
  }

  /** Takes the call's idempotency key by itself, if it has not gone with an attempt's charges. */
  async reserveKey({ key, deadline }: Call): Promise<void> {
    if (key?.charge) await this.#reserve(NO_CHARGES, { deadline, waitsForStore: true }, key);
  }

  #reserve(
    charges: readonly Charge[],
    { deadline, waitsForStore }: Omit<AttemptOptions, "purpose">,
    key?: IdempotencyKey,
  ) {
    const { limits } = this.#context;
    const once = key?.charge;
    const reserved = (refusal: LimitRefusal | undefined) => {
      if (once && refusal?.charge === once && refusal.error) {
        const { code, resetsAt } = refusal.error;
        throw code === "STORE_UNAVAILABLE" ? refused(refusal.error) : new KeyInUse(Number(resetsAt) - DAY_MS);
      }
      if (once && !refusal) {
        limits.settle([once], true);
        key.granted(limits.countedAt(once));
      }
      return refusal;
    };
    const reserving = limits.reserve(once ? [once, ...charges] : charges, waitsForStore ? deadline.at : 0);
    if (!(reserving instanceof Promise)) return reserved(reserving);
    const settling = once ? reserving.then(reserved) : reserving;
    return deadline.race(settling).catch((failure) => {
      // The call has stopped waiting, so charges that are still granted go straight back.
      settling.then(
        (refusal) => refusal ?? limits.settle(charges, false),
        () => {},
      );
      throw failure;
    });
  }
}
