import { randomUUID } from "node:crypto";
import { z } from "zod";
import {
  type Elements,
  type HttpProviderOptions,
  type IdentityAnswer,
  type IdentityInput,
  OUTCOMES,
  ProviderError,
} from "../../index.js";
import { personOf, type Reply, type Trouble } from "../protocol.js";
import { type LocalVendor, type LocalVendorOptions, startVendor } from "../vendor.js";

const key = "example-json-key";

const TROUBLES: Record<Trouble, Reply> = {
  busy: { body: { error: "busy" } },
  unknown: { body: { outcome: "undecided" } },
  throttled: { status: 429, body: { error: "throttled" } },
  dry: { status: 402, body: { error: "out_of_credit" } },
  unauthorized: { status: 401, body: { error: "unauthorized" } },
};

const answerSchema = z.object({
  outcome: z.enum(OUTCOMES),
  reference: z.string().optional(),
});

type JsonVendorOptions = HttpProviderOptions<IdentityInput, IdentityAnswer>;

/**
 * A made-up vendor with the plainest protocol, for `httpProvider(vendor.options)`. It takes
 * any product's elements as JSON with a bearer key, and answers `{ outcome, reference }`.
 */
export function startJsonVendor(options?: LocalVendorOptions): Promise<LocalVendor<JsonVendorOptions>> {
  return startVendor<JsonVendorOptions, Elements>(
    {
      options: (url) => ({
        url,
        headers: { authorization: `Bearer ${key}` },
        request: (person) => ({ json: person }),
        response({ body }) {
          const answer = answerSchema.safeParse(body).data;
          if (!answer) throw new ProviderError("unavailable");
          return answer;
        },
      }),
      secrets: [key],
      read({ headers, fields: { name, idNumber, mobile, cardNumber } }) {
        if (headers.authorization !== `Bearer ${key}`) return TROUBLES.unauthorized;
        return personOf({ name, idNumber, mobile, cardNumber }) ?? { status: 400, body: { error: "bad_request" } };
      },
      verdict: (outcome) => ({ body: { outcome, reference: randomUUID() } }),
      trouble: (name) => TROUBLES[name],
    },
    options,
  );
}
