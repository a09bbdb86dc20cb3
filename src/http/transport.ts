import type { HttpRequest, HttpResponse } from "./message.js";

export type { HttpRequest, HttpResponse };

let exchange: typeof send | undefined;

/**
 * Sends one request, once, and resolves for every status. It rejects only with an `unavailable` ProviderError,
 * billed "no" when the request surely never left and "maybe" otherwise.
 */
export function send(request: HttpRequest): Promise<HttpResponse> {
  if (exchange) return exchange(request);
  return import("./exchange.js").then((loaded) => {
    exchange = loaded.exchange;
    return exchange(request);
  });
}
