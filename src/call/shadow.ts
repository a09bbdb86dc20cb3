import { setImmediate } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { shadowOf } from "../fields/parse.js";
import type { Logger } from "../log.js";
import type { Records } from "../records/records.js";
import type { WaitQueue } from "../routing/queue.js";
import type { Routes } from "../routing/routes.js";
import type { Attempts } from "./attempt.js";
import type { Answer, Call } from "./call.js";
import { Deadline } from "./deadline.js";
import { CallFailure } from "./failure.js";
import { agree } from "./second-opinion.js";

/** More than this at once are shed. */
const MAX_UNDER_WAY = 256;
/** For the database, on top of the provider's own timeout. */
const RESERVING_MS = 1000;

export interface ShadowsContext {
  routes: Routes;
  queue: WaitQueue;
  attempts: Attempts;
  records: Records;
  random: () => number;
  logger: Logger;
  /** False where the process may be frozen with a shadow still out. */
  enabled: boolean;
}

/** A router's answer without the fields that differ for every request. */
function contentOf({ value }: Answer): unknown {
  return value?.constructor === Object ? { ...value, billed: undefined, reference: undefined } : value;
}

/** Sends a share of a source's answered calls to a provider on trial, and records whether it agrees. */
export class Shadows {
  readonly #context: ShadowsContext;
  readonly #underWay = new Set<Promise<void>>();

  constructor(context: ShadowsContext) {
    this.#context = context;
  }

  maybeSend(call: Call, answer: Answer): void {
    const { random, queue, logger, enabled } = this.#context;
    const shadow = enabled && call.product.parallel ? shadowOf(call.source.fields.shadow) : null;
    if (!shadow || random() * 100 >= shadow.percent) return;
    if (!queue.isEmpty || this.#underWay.size >= MAX_UNDER_WAY) return;
    if (call.attempts.some(({ provider }) => provider === shadow.provider)) return;
    const sending = this.#send(call, shadow.provider, { ...answer, value: contentOf(answer) })
      .catch((error) => void (error instanceof CallFailure || logger.error({ err: error }, "a shadow failed")))
      .finally(() => this.#underWay.delete(sending));
    this.#underWay.add(sending);
  }

  async drain(): Promise<void> {
    await Promise.all(this.#underWay);
  }

  async #send(call: Call, other: string, first: Answer): Promise<void> {
    const { routes, attempts, records } = this.#context;
    // The caller gets its answer first.
    await setImmediate();
    const choice = routes.chooseSpare(other, call.product.name);
    if (!choice) return;
    const deadlineMs = choice.target.timeoutMs + RESERVING_MS;
    const deadline = new Deadline(performance.now() + deadlineMs, deadlineMs);
    const end = await attempts.run(call, choice, { purpose: "shadow", deadline, waitsForStore: true });
    if (!end || "charge" in end || end.result !== "ok") return;
    const second = { provider: other, value: end.value, raw: end.raw };
    const same = call.product.isIdentity ? agree(first, second) : isDeepStrictEqual(first.value, contentOf(second));
    records.addComparison(call, { provider: first.provider, other, same });
  }
}
