import { z } from "zod";
import { type CallOptions, type EngineOptions, engineOptions } from "../router/options.js";
import { type CallInfo, type CallResult, type Service, startService } from "../router/router.js";
import { parseConfig } from "../validate.js";
import { type IdentityProvider, identityInput, type Outcome } from "./input.js";

export interface VerifierOptions extends EngineOptions {
  /** Adapters, under the names that weights use. */
  providers: Readonly<Record<string, IdentityProvider>>;
}

export interface VerifyRequest {
  /** The name of the calling source's row. */
  source: string;
  name: string;
  idNumber: string;
  /** With it, all three are checked together. */
  mobile?: string | null;
}

export interface VerifyResult extends CallInfo {
  outcome: Outcome;
}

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
      const { source, ...person }: Partial<VerifyRequest> = request ?? {};
      return engine.call(source, person, callOptions, resultOf);
    },
  };
}
