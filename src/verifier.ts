import { z } from "zod";
import type { Service } from "./api.js";
import type { CallRequest, ProductRules } from "./call/call.js";
import type { CallInfo } from "./call/execute.js";
import { createService } from "./client.js";
import { type CallOptions, type EngineOptions, engineOptions } from "./options.js";
import { type IdentityProvider, identityInput, type Outcome } from "./products/input.js";
import { inputIssuesOf, invalid, parseConfig } from "./validate.js";

/** Only `providers` is required, and unknown keys are refused. Weights and limits are rows in the database. */
export interface VerifierOptions extends EngineOptions {
  /** Adapters, under the names that weights use. */
  providers: Readonly<Record<string, IdentityProvider>>;
}

/** A person's details as they were typed. They are cleaned, or refused, before anything is paid. */
export interface VerifyRequest {
  /** The name of the calling source's row. */
  source: string;
  name: string;
  idNumber: string;
  /** With it, all three are checked together. */
  mobile?: string | null;
}

/** A verdict, with who gave it and the attempts that it took. */
export interface VerifyResult extends CallInfo {
  outcome: Outcome;
  /** The vendor has one code for "mismatch" and "no record", and no second opinion could be had. */
  ambiguous?: true;
  /** A second provider was asked, and the two differed. */
  disputed?: true;
}

/** Checks people, and manages the rows behind that. Make one for the process, and `close()` it at the end. */
export interface Verifier extends Service {
  /** Checks a name against an ID number. A failure is never an outcome: it rejects with a `VerimuxError`. */
  verify(request: VerifyRequest, options?: CallOptions): Promise<VerifyResult>;
}

const output = z.object({ outcome: z.enum(["match", "mismatch", "not_found"]), ambiguous: z.boolean().optional() });

const rulesOf = (name: string): ProductRules => ({ name, idempotent: true, parallel: true, output, isIdentity: true });
const [ID_2, MOBILE_3] = [rulesOf("id_2"), rulesOf("mobile_3")];

function parseRequest(request: VerifyRequest): CallRequest {
  // Read by name, since a spread alone would miss a getter, and drop an element without a word.
  const { source, name, idNumber, mobile, ...unknown }: Partial<VerifyRequest> = request ?? {};
  const { data, error } = identityInput.safeParse({ name, idNumber, mobile, ...unknown });
  return {
    source,
    product: data?.mobile ? MOBILE_3 : ID_2,
    input: data,
    person: data?.idNumber,
    invalid: error && invalid("INVALID_INPUT", "input", inputIssuesOf(error)),
  };
}

/** A router for identity checks: it knows their input rules, and that a check may safely be sent twice. */
export async function createVerifier(options: VerifierOptions): Promise<Verifier> {
  const settings = parseConfig(engineOptions, options, "options");
  const { service, executor } = await createService(settings, ["id_2", "mobile_3"]);
  return {
    ...service,
    verify: async (request, callOptions) => executor.execute<VerifyResult>(parseRequest(request), callOptions),
  };
}
