export interface HttpRequest {
  method: string;
  url: string;
  headers?: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

/** A vendor's reply, read whole. It may echo the person and the key, so keep it out of logs. */
export interface HttpResponse {
  status: number;
  /** Names are in lower case. */
  headers: Record<string, string>;
  /** Parsed when it is JSON, else the text. */
  body: unknown;
}

/**
 * The code of a failure in which a kept-alive connection closed before any answer. Most likely the vendor had just
 * dropped it as idle, but it may have read the request. The next request to that vendor gets a new connection.
 */
export const STALE_SOCKET = "STALE_SOCKET";
