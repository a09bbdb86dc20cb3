import type { Alert } from "./alert.js";

/** What a channel is told about one try. */
export interface SendContext {
  /** Aborted when the delivery has taken too long, or on `close()`. */
  readonly signal: AbortSignal;
}

/** Somewhere that alerts go. Only `send` is required: it resolves once the service has the alert, and else throws. */
export interface Channel {
  send(alert: Alert, context: SendContext): unknown;
  /**
   * The service's rate limit. Channels with the same `key`, in all processes together, send one message at a time
   * and leave `intervalMs` between messages. The key is stored, so it must not be a secret.
   */
  readonly pace?: { readonly key: string; readonly intervalMs: number };
  /** Lets a backlog go out as a few long messages. */
  readonly digest?: {
    /** How many of these alerts, from the first on, fit in one message. At least 1. */
    fit(alerts: readonly Alert[]): number;
    send(alerts: readonly Alert[], context: SendContext): unknown;
  };
}

/**
 * A failed delivery whose message is safe to store and show: it holds no URL, credential or text of the service.
 * Of any other error that a channel throws, only the class is kept.
 */
export class ChannelError extends Error {
  override readonly name = "ChannelError";
  /** How long the service wants the whole channel left alone. */
  readonly retryAfterMs: number | undefined;
  /** Trying again cannot help, as when the row has no address to send to. */
  readonly permanent: boolean;

  constructor(
    message: string,
    { retryAfterMs, permanent = false }: { retryAfterMs?: number; permanent?: boolean } = {},
  ) {
    super(message);
    this.retryAfterMs = retryAfterMs;
    this.permanent = permanent;
  }
}
