import { z } from "zod";
import { type IdentityProvider, identityInput, type Outcome } from "./products/input.js";
import { type CallOptions, type EngineOptions, engineOptions } from "./router/options.js";
import { type CallInfo, type CallResult, type Service, startService } from "./router/router.js";
import { parseConfig } from "./validate.js";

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
}

/** Checks people, and manages the rows behind that. Make one for the process, and `close()` it at the end. */
export interface Verifier extends Service {
  /** Checks a name against an ID number. A failure is never an outcome: it rejects with a `VerimuxError`. */
  verify(request: VerifyRequest, options?: CallOptions): Promise<VerifyResult>;
}

const output = z.object({ outcome: z.enum(["match", "mismatch", "not_found"]) });

function resultOf({ value, provider, attempts, requestId, cached }: CallResult<unknown>): VerifyResult {
  return { outcome: (value as z.output<typeof output>).outcome, provider, attempts, requestId, cached };
}

/** A router for identity checks: it knows their input rules, and that a check may safely be sent twice. */
export async function createVerifier(options: VerifierOptions): Promise<Verifier> {
  const settings = parseConfig(engineOptions, options, "options");
  const { engine, service } = await startService({ ...settings, input: identityInput, output, idempotent: true });
  return {
    ...service,
    verify(request, callOptions) {
      // Read by name, since a spread alone would miss a getter, and drop an element without a word.
      const { source, name, idNumber, mobile, ...unknown }: Partial<VerifyRequest> = request ?? {};
      return engine.call(source, { name, idNumber, mobile, ...unknown }, callOptions, resultOf);
    },
  };
}
