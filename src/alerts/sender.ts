import { withoutText } from "../privacy.js";
import type { Database } from "../store/database.js";
import { Lease, releaseLease, takeLease } from "../store/leases.js";
import type { Session } from "../store/session.js";
import type { Alert } from "./alert.js";
import { type Channel, ChannelError, type SendContext } from "./channel.js";

/** A killed process's turn passes on after this long. A live one extends it while it sends. */
const TURN_MS = 4000;
const SEND_TIMEOUT_MS = 15_000;
/** A service's word alone never silences a channel for longer. */
const MAX_REST_MS = 3_600_000;
export const DELIVERING = { timeoutMs: 2000 };

/** What was done in a turn. */
export interface TurnResult {
  failures: readonly (ChannelError | undefined)[];
  /** Runs in the transaction that ends the turn. */
  save?(session: Session): Promise<void>;
}

/** Sends through one channel: one process at a time, at the pace that the service allows. */
export class ChannelSender {
  readonly name: string;
  readonly channel: Channel;
  readonly #database: Database;
  readonly #closing: AbortSignal;

  constructor(name: string, channel: Channel, database: Database, closing: AbortSignal) {
    this.name = name;
    this.channel = channel;
    this.#database = database;
    this.#closing = closing;
  }

  /** Runs `send` under the channel's lease, unless another has that. `waitMs` is the time until the next turn. */
  async turn(send: (lease: Lease) => Promise<TurnResult | undefined>): Promise<{ sent?: TurnResult; waitMs: number }> {
    const { key, intervalMs = 0 } = this.channel.pace ?? {};
    const name = key === undefined ? `channel/${this.name}` : `pace/${key}`;
    const lease = new Lease(TURN_MS + Math.ceil(intervalMs));
    let waitMs = 0;
    const renew = () =>
      lease.renew(async () => {
        waitMs = await this.#database.write((session) => takeLease(session, name, lease), DELIVERING);
        return waitMs === 0;
      });
    if (!(await renew())) return { waitMs };

    let renewing: Promise<unknown> | undefined;
    const timer = setInterval(() => {
      renewing = renew().catch(() => {});
    }, TURN_MS / 3).unref();
    const sent = await send(lease).finally(() => clearInterval(timer));
    await renewing;
    const rests = sent?.failures.map((failure) => Math.min(failure?.retryAfterMs || 0, MAX_REST_MS));
    const restMs = rests ? Math.max(intervalMs, ...rests) : 0;
    await this.#database.write(async (session) => {
      await sent?.save?.(session);
      await releaseLease(session, name, lease, restMs);
    }, DELIVERING);
    return { sent, waitMs: sent ? restMs : Number.POSITIVE_INFINITY };
  }

  send(alert: Alert): Promise<ChannelError | undefined> {
    return this.attempt((context) => this.channel.send(alert, context));
  }

  /** Resolves to the failure, if any, in words that are safe to store. It ends even if the channel never does. */
  attempt(send: (context: SendContext) => unknown): Promise<ChannelError | undefined> {
    return new Promise((resolve) => {
      const controller = new AbortController();
      const end = (failure?: ChannelError) => {
        clearTimeout(timer);
        this.#closing.removeEventListener("abort", onClose);
        resolve(failure);
      };
      const giveUp = (why: string) => {
        end(new ChannelError(why));
        controller.abort();
      };
      const onClose = () => giveUp("the process closed before the service answered");
      const timer = setTimeout(giveUp, SEND_TIMEOUT_MS, `no answer within ${SEND_TIMEOUT_MS / 1000} s`).unref();
      if (this.#closing.aborted) return onClose();
      this.#closing.addEventListener("abort", onClose);
      (async () => send({ signal: controller.signal }))().then(
        () => end(),
        (error) =>
          end(error instanceof ChannelError ? error : new ChannelError(`the channel threw ${withoutText(error).name}`)),
      );
    });
  }
}
