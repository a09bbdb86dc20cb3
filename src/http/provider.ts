import { z } from "zod";
import type { CallContext } from "../provider.js";
import { parseConfig } from "../validate.js";
import { type AdapterFactory, type Handlers, handlerOptions, httpAdapter, type PreparedRequest } from "./adapter.js";
import { credentialsIn } from "./echo.js";
import { encodeFields, type Fields, FORM } from "./encode.js";
import { httpUrl } from "./options.js";

/** What one request carries. Give at most one of `json`, `form` and `body`. */
export interface RequestParts {
  /** Added to the query that `url` already has. */
  query?: Fields;
  json?: unknown;
  form?: Fields;
  /** Sent as it is, for a vendor that signs the exact text. Name its content type in `headers`. */
  body?: string;
  /** For this request only, such as a signature. */
  headers?: Record<string, string>;
}

interface HttpTarget {
  url: string;
  /** Default: POST when the request has a body, else GET. */
  method?: string;
  headers?: Record<string, string>;
}

/** A vendor's protocol: how an input becomes one request, and its reply an answer or a failure. */
export interface HttpProviderOptions<Input, Answer, Other = Answer>
  extends HttpTarget,
    Handlers<RequestParts, Input, Answer, Other> {
  /** Default: `id_2` and `mobile_3` in a verifier, and a router's own in a router. */
  products?: readonly string[];
}

const headers = z.record(
  z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/),
  z
    .string({ error: "must be a string" })
    .trim()
    .regex(/^[\t\x20-\x7e]*$/, "must be printable ASCII"),
);
const optionsSchema = z.strictObject({
  url: httpUrl.refine((url) => !url.includes("#"), "must have no fragment"),
  method: z
    .string()
    .toUpperCase()
    .pipe(z.enum(["GET", "POST", "PUT", "PATCH", "DELETE"]))
    .optional(),
  headers: headers.optional(),
  ...handlerOptions,
});

const fields = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.undefined()])).optional();
const partsSchema = z
  .strictObject({
    query: fields,
    json: z.unknown().optional(),
    form: fields,
    body: z.string().optional(),
    headers: headers.optional(),
  })
  .refine(({ json, form, body }) => [json, form, body].filter((part) => part !== undefined).length <= 1);

function assemble(target: HttpTarget, parts: unknown, { signal, requestId }: CallContext): PreparedRequest {
  const { query, json, form, body: text, headers: own } = partsSchema.parse(parts);
  const search = query ? encodeFields(query) : "";
  const url = search ? `${target.url}${target.url.includes("?") ? "&" : "?"}${search}` : target.url;
  const body = form ? encodeFields(form) : json === undefined ? text : JSON.stringify(json);
  const type = form ? FORM : json === undefined ? undefined : "application/json";
  const headers = { ...(type && { "content-type": type }), ...target.headers, ...own };
  return {
    request: { method: target.method ?? (body === undefined ? "GET" : "POST"), url, headers, body, signal },
    secrets: () => credentialsIn({ url, headers, values: form ?? json, text, requestId }),
  };
}

/**
 * An adapter for any HTTP vendor. If `request` never reads a person's mobile or card, it reports `unsupported` and sends
 * nothing, so that a check is never answered by one of fewer elements.
 */
export const httpProvider = ((options: HttpProviderOptions<unknown, unknown>) => {
  const target = parseConfig(optionsSchema, options, "httpProvider options");
  return httpAdapter(options, { prepare: (parts, _input, context) => assemble(target, parts, context) });
}) as AdapterFactory<HttpTarget, RequestParts>;
