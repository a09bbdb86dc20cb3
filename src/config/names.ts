import type { Issue } from "../errors.js";
import { GARBLED } from "../fields/check.js";
import type { RowScope } from "../fields/field.js";
import { issueOf } from "../fields/issues.js";
import { offerKey } from "../fields/rows.js";
import { nameProblem } from "../selection/names.js";

const PRODUCT = /^[a-z][a-z0-9_-]{0,31}$/;

/** The rule for each kind of name. Channels and jobs are named as sources are. */
export const NAME_CHECKS = {
  source(name: string, field: string) {
    if (name === "") return issueOf(field, "empty_name");
    if (name.length > 64) return issueOf(field, "too_long", { max: 64 });
    if (GARBLED.test(name)) return issueOf(field, "garbled");
    return name === name.trim() ? undefined : issueOf(field, "outer_space");
  },
  provider(name: string, field: string) {
    const message = nameProblem(name);
    if (message) return { ...issueOf(field, "not_provider_name"), message };
    return GARBLED.test(name) ? issueOf(field, "garbled") : undefined;
  },
  product: (name: string, field: string) => (PRODUCT.test(name) ? undefined : issueOf(field, "not_product")),
};

/** The properties that name a row, and the rule for each. */
export const KEY_CHECKS = {
  source: { name: NAME_CHECKS.source },
  provider: { name: NAME_CHECKS.provider },
  offer: { provider: NAME_CHECKS.provider, product: NAME_CHECKS.product },
};

/** A row's name, and for an offer its two parts. */
export const keyOf = (scope: RowScope, name: string) => (scope === "offer" ? { name, ...offerKey(name) } : { name });

export function keyIssues(scope: RowScope, key: Readonly<Record<string, unknown>>): Issue[] {
  return Object.entries(KEY_CHECKS[scope]).flatMap(([field, check]) => {
    const name = key[field];
    if (typeof name === "string") return check(name, field) ?? [];
    return issueOf(field, name === undefined ? "required" : "not_text");
  });
}
