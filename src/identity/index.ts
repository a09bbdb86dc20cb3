export {
  type IdentityAnswer,
  type IdentityInput,
  type IdentityProvider,
  identityInput,
  type Outcome,
} from "./input.js";
