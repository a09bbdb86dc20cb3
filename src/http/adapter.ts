import { z } from "zod";
import { AdapterError, ProviderError } from "../errors.js";
import { withoutText } from "../privacy.js";
import { type Elements, isProduct, PRODUCTS, type Product, type ProductInput } from "../product.js";
import type { CallContext, Provider } from "../provider.js";
import { callable } from "../validate.js";
import { safeAnswer, safeFailure } from "./echo.js";
import type { HttpRequest, HttpResponse } from "./message.js";
import { isSuccess, isWebPage, statusFailure } from "./status.js";
import { send } from "./transport.js";

/** The user's part of an HTTP adapter: how an input becomes one request, and its reply an answer or a failure. */
export interface Handlers<Parts, Input, Answer, Other = Answer> {
  request(input: Input, context: CallContext): Parts | Promise<Parts>;
  /** Reads a success: gives the answer, or throws a `ProviderError`. */
  response(response: HttpResponse, input: Input): Answer | Promise<Answer>;
  /** Reads any other reply: gives an answer, throws a `ProviderError`, or gives undefined to leave it a failure. */
  otherStatus?(response: HttpResponse, input: Input): Other | undefined | Promise<Other | undefined>;
}

export const handlerOptions = {
  products: z.array(z.string().min(1)).min(1).optional(),
  request: callable(),
  response: callable(),
  otherStatus: callable().optional(),
};

/** The input when nothing says otherwise: what `verify()` passes. As an alias, users' declarations can inline it. */
type Person = { name: string; idNumber: string; mobile?: string };

/** The signatures that `httpProvider`, `tencentApi` and `alibabaApi` share. */
export interface AdapterFactory<Options, Parts> {
  /**
   * Not for calling. When one overload returns a function, TypeScript infers the call after its neighbours, which is
   * what lets `request` take its input type from the `input` schema of the `createRouter` around it.
   */
  <Never extends never>(first: Never, second: Never): () => Never;
  /** For the identity products that it lists. */
  <P extends Product, const Answer = unknown, const Other = never>(
    options: Options & Handlers<Parts, ProductInput<P>, Answer, Other> & { products: readonly P[] },
  ): Provider<ProductInput<P>, Answer | Other> & { readonly products: readonly P[] };
  <Input = Person, const Answer = unknown, const Other = never>(
    options: Options & Handlers<Parts, Input, Answer, Other> & { products?: readonly string[] },
  ): Provider<Input, Answer | Other>;
}

export interface PreparedRequest {
  request: HttpRequest;
  /** What a vendor's code or reference must not echo. */
  secrets(): unknown;
}

/** Our part of an HTTP adapter. */
export interface Wiring {
  /** Throws if what `request` gave cannot be sent. */
  prepare(parts: unknown, input: unknown, context: CallContext): PreparedRequest | Promise<PreparedRequest>;
  /** The failure that a reply stands for, if it is one. Default: any status but a 2xx. */
  failureIn?(response: HttpResponse): ProviderError | undefined;
}

const UNREAD_CODES = { idNumber: "ID_NUMBER_NOT_SENT", mobile: "MOBILE_NOT_SENT", cardNumber: "CARD_NUMBER_NOT_SENT" };

/** A copy of a person that notes which of the elements that tell products apart are never read. */
function watchElements(input: unknown, { product }: CallContext): { input: unknown; unread?: Set<string> } {
  const person: Partial<Elements> = Object(input);
  const isCard = isProduct(product) && PRODUCTS[product].isCard;
  // A router's input counts as a person's only if it has both.
  const hasMobile = person.mobile !== undefined && (isProduct(product) || person.idNumber !== undefined);
  if (!isCard && !hasMobile) return { input };
  const copy = { ...person };
  const unread = new Set<string>();
  for (const element of isCard ? (["cardNumber", "idNumber", "mobile"] as const) : (["mobile"] as const)) {
    if (person[element] === undefined) continue;
    unread.add(UNREAD_CODES[element]);
    const get = () => {
      unread.delete(UNREAD_CODES[element]);
      return person[element];
    };
    Object.defineProperty(copy, element, { get });
  }
  return { input: copy, unread };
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
  if (BUGS.test(cause.name) && response.body !== "" && !isWebPage(response)) {
    return new AdapterError(cause, { billed: "maybe" });
  }
  return Object.assign(new ProviderError("unavailable", { code: "RESPONSE_NOT_READ" }), { cause });
}

/** The steps that every HTTP adapter takes: build the request, send it once, and read the reply. */
export function httpAdapter(
  handlers: Handlers<unknown, unknown, unknown> & { products?: readonly string[] },
  { prepare, failureIn }: Wiring,
): Provider<unknown, unknown> {
  async function build(input: unknown, context: CallContext): Promise<PreparedRequest> {
    try {
      const watched = watchElements(input, context);
      const prepared = await prepare(await handlers.request(watched.input, context), input, context);
      // Otherwise a check of fewer elements would pass for the one that was asked.
      for (const code of watched.unread ?? []) throw new ProviderError("unsupported", { sent: false, code });
      return prepared;
    } catch (thrown) {
      throw thrown instanceof ProviderError ? thrown : new AdapterError(withoutText(thrown, input), { billed: "no" });
    }
  }

  async function call(input: unknown, context: CallContext): Promise<unknown> {
    const { request, secrets } = await build(input, context);
    const response = await send(request);
    if (isBrokenJson(response)) throw statusFailure(response, { code: "MALFORMED_JSON" });
    const failure = failureIn?.(response) ?? (isSuccess(response) ? undefined : statusFailure(response));
    try {
      if (!failure) return safeAnswer(await handlers.response(response, input), secrets);
      const answer = await handlers.otherStatus?.(response, input);
      if (answer !== undefined) return safeAnswer(answer, secrets);
    } catch (thrown) {
      if (thrown instanceof ProviderError) throw safeFailure(thrown, secrets);
      // An `otherStatus` that trips over an error page leaves the failure to speak for itself.
      if (!failure) throw unreadResponse(thrown, response, [input, secrets()]);
    }
    throw safeFailure(failure as ProviderError, secrets);
  }

  return handlers.products ? { products: [...handlers.products], call } : { call };
}
