import { type FailureKind, ProviderError, type ProviderErrorOptions } from "../errors.js";
import type { HttpResponse } from "./message.js";

const KINDS: Record<number, FailureKind> = {
  401: "unauthorized",
  402: "out_of_credit",
  403: "unauthorized",
  429: "throttled",
};

export const isSuccess = ({ status }: HttpResponse): boolean => status >= 200 && status < 300;

/** Vendors' APIs answer in JSON or XML. A web page comes from something in between, such as a firewall. */
export const isWebPage = ({ body }: HttpResponse): boolean =>
  typeof body === "string" && /<(!doctype html|html|head|body|title|h1|script)[\s>]/i.test(body);

/** The wait that a Retry-After header asks for, given in seconds or as a date. */
export function retryAfterMs({ headers }: HttpResponse): number | undefined {
  const value = headers["retry-after"] ?? "";
  if (/^\d{1,10}(\.\d+)?$/.test(value)) return Math.ceil(Number(value) * 1000);
  // Date.parse finds a date in nearly anything, such as "-5". An HTTP date starts with a weekday, and is in GMT.
  const at = /^[A-Z][a-z]{2}/.test(value) ? Date.parse(value.endsWith("GMT") ? value : `${value} GMT`) : Number.NaN;
  if (Number.isNaN(at)) return undefined;
  // Measured on the vendor's own clock if it shows it, since ours may differ.
  return Math.max(0, at - (Date.parse(headers.date ?? "") || Date.now()));
}

/** How long a vendor that says "too many" is left alone. Where it names no time, its limit is for one second. */
export const restAfter = (response: HttpResponse): number => retryAfterMs(response) ?? 1000;

/** The failure that a response's status stands for. A 2xx that held no answer is `unavailable` and may be billed. */
export function statusFailure(
  response: HttpResponse,
  details?: Pick<ProviderErrorOptions, "code" | "reference" | "billed">,
): ProviderError {
  const { status } = response;
  const free = status === 503 || (status >= 400 && status < 500 && status !== 408);
  // A firewall that blocks one request says nothing about our credentials.
  const blocked = status === 403 && isWebPage(response);
  return new ProviderError((!blocked && KINDS[status]) || "unavailable", {
    ...details,
    ...(blocked && { code: "FIREWALL_PAGE" }),
    status,
    billed: details?.billed ?? (free ? "no" : "maybe"),
    retryAfterMs: retryAfterMs(response),
  });
}
