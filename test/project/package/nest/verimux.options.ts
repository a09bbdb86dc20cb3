import type { VerifierOptions } from "verimux";

export const options: VerifierOptions = { providers: {} };
