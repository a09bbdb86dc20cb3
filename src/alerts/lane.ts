import { withoutText } from "../privacy.js";
import type { Database } from "../store/database.js";
import { releaseLease, takeLease } from "../store/leases.js";
import type { Session } from "../store/session.js";
import { type Channel, ChannelError, type SendContext } from "./channel.js";

/** A killed process's turn passes on after this long. A live one extends it while it sends. */
const TURN_MS = 4000;
const SEND_TIMEOUT_MS = 15_000;
const MAX_REST_MS = 3_600_000;
export const MAX_DIGEST = 200;
export const DELIVERING = { timeoutMs: 2000 };

interface Turn {
  ours: boolean;
  /** Until the next one. */
  waitMs: number;
}

/** The right to send through one channel, which one process has at a time, at the pace that the service allows. */
export class Lane {
  readonly name: string;
  readonly channel: Channel;
  /** The most alerts to put in the next digest. */
  digestSize = MAX_DIGEST;
  readonly #database: Database;
  readonly #lease: string;
  readonly #closing: AbortSignal;

  constructor(name: string, channel: Channel, database: Database, closing: AbortSignal) {
    this.name = name;
    this.channel = channel;
    this.#database = database;
    this.#lease = channel.pace ? `pace/${channel.pace.key}` : `channel/${name}`;
    this.#closing = closing;
  }

  /** Takes a turn: `load` and `save` run in the transactions that open and close it, and `send` between them. */
  async turn<T>(steps: {
    load(session: Session): Promise<T | undefined>;
    /** Resolves to the failures. */
    send(work: T): Promise<readonly (ChannelError | undefined)[]>;
    save(session: Session, work: T, failures: readonly (ChannelError | undefined)[]): Promise<void>;
  }): Promise<Turn> {
    const holder = crypto.randomUUID();
    const intervalMs = this.channel.pace?.intervalMs ?? 0;
    const hold = (session: Session) => takeLease(session, this.#lease, holder, TURN_MS + intervalMs);
    const opened = await this.#database.write<{ work: T } | Turn>(async (session) => {
      const waitMs = await hold(session);
      if (waitMs > 0) return { ours: false, waitMs };
      const work = await steps.load(session);
      if (work !== undefined) return { work };
      await releaseLease(session, this.#lease, holder);
      return { ours: true, waitMs: Number.POSITIVE_INFINITY };
    }, DELIVERING);
    if ("waitMs" in opened) return opened;
    const { work } = opened;

    let extending: Promise<unknown> = Promise.resolve();
    const timer = setInterval(() => {
      extending = this.#database.write(hold, DELIVERING).catch(() => {});
    }, TURN_MS / 3).unref();
    const failures = await steps.send(work).finally(() => clearInterval(timer));
    await extending;
    const waitMs = Math.max(
      intervalMs,
      ...failures.map((failure) => Math.min(failure?.retryAfterMs || 0, MAX_REST_MS)),
    );
    await this.#database.write(async (session) => {
      await steps.save(session, work, failures);
      await releaseLease(session, this.#lease, holder, waitMs);
    }, DELIVERING);
    return { ours: true, waitMs };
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
