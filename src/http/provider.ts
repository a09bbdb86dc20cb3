import { z } from "zod";
import { AdapterError, ProviderError } from "../errors.js";
import { withoutText } from "../privacy.js";
import type { CallContext, Provider } from "../provider.js";
import { callable, parseConfig } from "../validate.js";
import { credentialsIn, type Sent, safeAnswer, safeFailure } from "./credentials.js";
import { encodeFields, type Fields, FORM } from "./encode.js";
import type { HttpRequest, HttpResponse } from "./message.js";
import { httpUrl } from "./options.js";
import { isSuccess, isWebPage, statusFailure } from "./status.js";
import { send } from "./transport.js";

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

/** A vendor's protocol: how an input becomes one request, and its reply an answer or a failure. */
export interface HttpProviderOptions<Input, Answer, Other = Answer> {
  url: string;
  /** Default: POST when the request has a body, else GET. */
  method?: string;
  headers?: Record<string, string>;
  request(input: Input, context: CallContext): RequestParts | Promise<RequestParts>;
  /** Reads a 2xx: gives the answer, or throws a `ProviderError`. */
  response(response: HttpResponse, input: Input): Answer | Promise<Answer>;
  /** Reads any other status: gives an answer, throws a `ProviderError`, or gives undefined to go by the status. */
  otherStatus?(response: HttpResponse, input: Input): Other | undefined | Promise<Other | undefined>;
}

/** The input when nothing says otherwise: what `verify()` passes. As an alias, users' declarations can inline it. */
type Person = { name: string; idNumber: string; mobile?: string };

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
  request: callable(),
  response: callable(),
  otherStatus: callable().optional(),
});
type Target = Pick<z.output<typeof optionsSchema>, "url" | "method" | "headers">;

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

function assemble(target: Target, parts: RequestParts, signal: AbortSignal): HttpRequest {
  const { query, json, form, body: text, headers } = partsSchema.parse(parts);
  const search = query ? encodeFields(query) : "";
  const body = form ? encodeFields(form) : json === undefined ? text : JSON.stringify(json);
  const type = form ? FORM : json === undefined ? undefined : "application/json";
  return {
    method: target.method ?? (body === undefined ? "GET" : "POST"),
    url: search ? `${target.url}${target.url.includes("?") ? "&" : "?"}${search}` : target.url,
    headers: { ...(type && { "content-type": type }), ...target.headers, ...headers },
    body,
    signal,
  };
}

/** For a person with a mobile: a copy that notes whether the mobile is ever read. */
function watchMobile<Input>(input: Input): { input: Input; dropped: boolean } {
  const { idNumber, mobile } = (input ?? {}) as Partial<Person>;
  if (idNumber === undefined || mobile === undefined) return { input, dropped: false };
  const watch = {
    dropped: true,
    input: {
      ...input,
      get mobile() {
        watch.dropped = false;
        return mobile;
      },
    },
  };
  return watch;
}

/** JSON that was cut short. Given it as text, `response` would find no field, and might take that for a mismatch. */
const isBrokenJson = ({ body }: HttpResponse) => typeof body === "string" && /^[\s[]*\{\s*"/.test(body);

/** By name, since in a test runner's sandbox these are not the classes that Node throws. */
const BUGS = /^(Type|Reference|Range)Error$/;

/**
 * Whose fault it is that `response` threw: the vendor's if its reply was refused, as by a schema, or was no reply at
 * all. The error may quote the input or the body, so only its class and frames are kept.
 */
function unreadResponse(thrown: unknown, response: HttpResponse, secrets: unknown): Error {
  const cause = withoutText(thrown, secrets);
  if (BUGS.test(cause.name) && response.body && !isWebPage(response))
    return new AdapterError(cause, { billed: "maybe" });
  return Object.assign(new ProviderError("unavailable", { code: "RESPONSE_NOT_READ" }), { cause });
}

/**
 * Not for calling. When one overload returns a function, TypeScript infers the call after its neighbours, which is
 * what lets `request` take its input type from the `input` schema of the `createRouter` around it.
 */
export function httpProvider<Never extends never>(first: Never, second: Never): () => Never;
/**
 * An adapter for any HTTP vendor. Given a person with a `mobile` that `request` never reads, it reports
 * `unsupported` and sends nothing, so that a three-element check is never answered by a two-element one.
 */
export function httpProvider<Input = Person, const Answer = unknown, const Other = never>(
  options: HttpProviderOptions<Input, Answer, Other>,
): Provider<Input, Answer | Other>;
export function httpProvider(
  options: HttpProviderOptions<unknown, unknown>,
): Provider<unknown, unknown> | (() => never) {
  const target = parseConfig(optionsSchema, options, "httpProvider options");
  return {
    async call(input: unknown, context: CallContext) {
      const watch = watchMobile(input);
      let parts: RequestParts;
      let request: HttpRequest;
      try {
        parts = await options.request(watch.input, context);
        request = assemble(target, parts, context.signal);
      } catch (thrown) {
        throw thrown instanceof ProviderError ? thrown : new AdapterError(withoutText(thrown, input), { billed: "no" });
      }
      if (watch.dropped) throw new ProviderError("unsupported", { sent: false, code: "MOBILE_NOT_SENT" });

      const response = await send(request);
      if (isBrokenJson(response)) throw statusFailure(response, { code: "MALFORMED_JSON" });
      const { url, headers = {} } = request;
      const sent: Sent = {
        url,
        headers,
        values: parts.form ?? parts.json,
        text: parts.body,
        requestId: context.requestId,
      };
      try {
        if (isSuccess(response)) return safeAnswer(await options.response(response, input), sent);
        const answer = await options.otherStatus?.(response, input);
        if (answer !== undefined) return safeAnswer(answer, sent);
      } catch (thrown) {
        if (thrown instanceof ProviderError) throw safeFailure(thrown, sent);
        // An `otherStatus` that trips over an error page leaves the status to speak for itself.
        if (isSuccess(response)) throw unreadResponse(thrown, response, [input, credentialsIn(sent)]);
      }
      throw statusFailure(response);
    },
  };
}
