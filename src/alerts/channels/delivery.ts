import { hash } from "node:crypto";
import { ProviderError } from "../../errors.js";
import { retryAfterMs } from "../../http/status.js";
import { type HttpRequest, type HttpResponse, send } from "../../http/transport.js";
import type { Alert } from "../alert.js";
import { type Channel, ChannelError, type SendContext } from "../channel.js";

const THROTTLED_MS = 5000;
/** A service's word alone never silences a channel for longer. */
const MAX_WAIT_MS = 3_600_000;
const TIMEOUT_MS = 15_000;

/** A channel that may also be called directly, as from an own channel that filters alerts. */
export interface BuiltInChannel extends Channel {
  send(alert: Alert, context?: SendContext): Promise<void>;
}

export const signalOf = (context: SendContext | undefined) => context?.signal ?? AbortSignal.timeout(TIMEOUT_MS);

export const JSON_TYPE = { "content-type": "application/json; charset=utf-8" };

/** What one of a service's codes means, in our words. */
export interface ServiceRefusal {
  why: string;
  retryAfterMs?: number;
  permanent?: boolean;
}

/** Sends a request, and fails with a ChannelError if no answer comes. */
export async function deliver(service: string, request: HttpRequest): Promise<HttpResponse> {
  try {
    return await send(request);
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    throw new ChannelError(`${service} did not answer (${error.code})`);
  }
}

/** The error for an answer that is not a success. `code` must already be known to hold no secret. */
export function refused(
  service: string,
  response: HttpResponse,
  code?: string | number,
  known?: ServiceRefusal,
): ChannelError {
  const { status } = response;
  const throttled = status === 429;
  const why = known?.why ?? (throttled ? "too many messages" : undefined);
  const facts = code === undefined ? `HTTP ${status}` : `HTTP ${status}, code ${code}`;
  const wait = retryAfterMs(response) ?? known?.retryAfterMs ?? (throttled ? THROTTLED_MS : undefined);
  return new ChannelError(`${service} did not accept the message${why ? `: ${why}` : ""} (${facts})`, {
    retryAfterMs: wait === undefined ? undefined : Math.min(wait, MAX_WAIT_MS),
    permanent: known?.permanent,
  });
}

interface Batching {
  service: string;
  /** What the service counts messages against. Only its hash leaves this function. */
  identity: string;
  intervalMs: number;
  fit(alerts: readonly Alert[]): number;
  /** Sends one message. */
  send(alerts: readonly [Alert, ...Alert[]], signal: AbortSignal): Promise<void>;
}

/** A channel to a service with a rate limit. Its secrets stay in closures, where no inspection shows them. */
export function pacedChannel({ service, identity, intervalMs, fit, send: sendMessage }: Batching): BuiltInChannel {
  async function sendAll([first, ...rest]: readonly Alert[], context?: SendContext): Promise<void> {
    if (first) await sendMessage([first, ...rest], signalOf(context));
  }
  return {
    send: (alert, context) => sendAll([alert], context),
    pace: { key: `${service.toLowerCase()}:${hash("sha256", identity).slice(0, 32)}`, intervalMs },
    digest: { fit, send: sendAll },
  };
}
