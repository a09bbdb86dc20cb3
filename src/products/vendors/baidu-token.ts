import { addAbortListener } from "node:events";
import { z } from "zod";
import { ProviderError } from "../../errors.js";
import { encodeFields, FORM } from "../../http/encode.js";
import { credential } from "../../http/options.js";
import { statusFailure } from "../../http/status.js";
import { send } from "../../http/transport.js";

/** A fetch serves every call that waits for it, so it cannot follow the signal of any one. */
const FETCH_TIMEOUT_MS = 5_000;
const RENEW_RETRY_MS = 60_000;
/** Of a token's life; 30 days are renewed after 27. */
const RENEW_AT = 0.9;

const grantSchema = z.object({ access_token: credential, expires_in: z.coerce.number().positive() });
const refusalSchema = z.object({ error: z.enum(["invalid_client", "unauthorized_client"]) });

/** Baidu's OAuth access token: one fetch however many calls need it, renewed early and behind the calls. */
export function baiduTokens(endpoint: string, apiKey: string, secretKey: string) {
  let held: { token: string; renewAt: number; expiresAt: number } | undefined;
  let fetching: Promise<string> | undefined;

  async function fetchToken(): Promise<string> {
    const askedAt = Date.now();
    const response = await send({
      method: "POST",
      url: `${endpoint}/oauth/2.0/token`,
      headers: { "content-type": FORM },
      body: encodeFields({ grant_type: "client_credentials", client_id: apiKey, client_secret: secretKey }),
      signal: AbortSignal.timeout(FETCH_TIMEOUT_MS),
    });
    const grant = grantSchema.safeParse(response.body).data;
    if (!grant) {
      const code = refusalSchema.safeParse(response.body).data?.error;
      if (code) throw new ProviderError("unauthorized", { code, status: response.status });
      throw statusFailure(response, { code: "NO_TOKEN" });
    }
    const lifeMs = grant.expires_in * 1000;
    held = { token: grant.access_token, renewAt: askedAt + lifeMs * RENEW_AT, expiresAt: askedAt + lifeMs };
    return held.token;
  }

  function renew(): Promise<string> {
    fetching ??= fetchToken()
      .catch((error: ProviderError) => {
        // Whatever became of the token request, no check was sent.
        throw new ProviderError(error.kind, { ...error, billed: "no" });
      })
      .finally(() => {
        fetching = undefined;
      });
    return fetching;
  }

  return {
    get(signal: AbortSignal): string | Promise<string> {
      const now = Date.now();
      if (held && now < held.expiresAt) {
        if (now >= held.renewAt) {
          held.renewAt = now + RENEW_RETRY_MS;
          // The token in hand still works, so a failure only means trying again later.
          renew().catch(() => {});
        }
        return held.token;
      }
      return new Promise((resolve, reject) => {
        const leave = () => reject(new ProviderError("unavailable", { billed: "no", code: "ERR_CANCELED" }));
        if (signal.aborted) return leave();
        const listener = addAbortListener(signal, leave);
        renew()
          .then(resolve, reject)
          .finally(() => listener[Symbol.dispose]());
      });
    },

    /** Forgets a token that the vendor refused, unless a newer one has already taken its place. */
    discard(token: string): void {
      if (held?.token === token) held = undefined;
    },
  };
}
