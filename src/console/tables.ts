import { offerKey } from "../fields/index.js";
import type { Admin, EditOptions, HistoryOptions, RowScope } from "../index.js";

/** The table of a scope, with an offer named as in its history: `A:mobile_3`. */
export function tableOf(admin: Admin, scope: RowScope) {
  if (scope !== "offer") return admin[`${scope}s`];
  const { offers } = admin;
  function keyOf(name: string) {
    const { provider, product } = offerKey(name);
    return [provider, product] as const;
  }
  return {
    get: (name: string) => offers.get(...keyOf(name)),
    set: (name: string, fields: object, options: EditOptions) => offers.set(...keyOf(name), fields, options),
    remove: (name: string, options: EditOptions) => offers.remove(...keyOf(name), options),
    history: (name: string | undefined, options: HistoryOptions) =>
      name === undefined ? offers.history(undefined, undefined, options) : offers.history(...keyOf(name), options),
  };
}
