import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import {
  type Billed,
  type Elements,
  type FailureKind,
  type IdentityAnswer,
  type Outcome,
  PRODUCTS,
  type Product,
  type Provider,
  ProviderError,
} from "../index.js";
import type { Fault, LocalVendor } from "./vendor.js";

/** One rule of the adapter contract. `run` rejects if the adapter breaks it. */
export interface ContractCase {
  name: string;
  run(): Promise<void>;
}

const PERSON = { name: "张三", idNumber: "11010519491231002X", mobile: "13800138000", cardNumber: "6200000000000005" };

const sampleOf = (product: Product): Elements => ({
  ...Object.fromEntries(PRODUCTS[product].elements.map((element) => [element, PERSON[element]])),
  name: PERSON.name,
});

/** Far beyond any honest wait, so that a broken adapter fails its case and does not hang the run. */
const WAIT_MS = 4_000;

type AnyAdapter = Provider<never, IdentityAnswer>;

interface ContractContext {
  vendor: LocalVendor;
  adapter: AnyAdapter;
  product: Product;
  /** With the product's elements. */
  person: Elements;
  call(person?: Elements, signal?: AbortSignal): Promise<IdentityAnswer>;
}
type ContractRule = [name: string, check: (context: ContractContext) => Promise<void>];

async function failureOf(call: Promise<IdentityAnswer>): Promise<ProviderError> {
  const thrown: unknown = await call.then(
    (answer) => assert.fail(`Expected a failure, but the adapter answered ${inspect(answer)}`),
    (error) => error,
  );
  assert.ok(thrown instanceof ProviderError, `Expected a ProviderError, but got ${inspect(thrown)}`);
  return thrown;
}

function assertHidden(value: unknown, secrets: readonly string[]): void {
  const shown = inspect(value, { depth: null, showHidden: true, getters: true, maxStringLength: null });
  for (const secret of secrets) assert.ok(!shown.includes(secret), `${secret} is visible in ${shown}`);
}

const answers = (outcome: Outcome): ContractRule => [
  `answers ${outcome} with one request`,
  async ({ vendor, call, product }) => {
    if (outcome === "unusable_card" && !PRODUCTS[product].isCard) return;
    vendor.knows(outcome);
    const answer = await call();
    assert.equal(answer.outcome, outcome);
    assert.equal(vendor.hits, 1);
    assertHidden(answer, [...Object.values(PERSON), ...vendor.secrets]);
  },
];

/** `trouble` is a fault to fail with, or something else to do to the vendor. */
const reports = (
  what: string,
  trouble: Fault | ((vendor: LocalVendor) => void),
  expected: { kind: FailureKind; billed?: Billed | RegExp; retryAfterMs?: number },
): ContractRule => [
  `reports ${what} as ${expected.kind}, and does not send it again`,
  async ({ vendor, call }) => {
    if (typeof trouble === "function") trouble(vendor);
    else vendor.fail(trouble);
    const error = await failureOf(call());
    for (const [field, value] of Object.entries(expected)) {
      const actual = Reflect.get(error, field);
      assert.ok(
        value instanceof RegExp ? value.test(actual) : actual === value,
        `Expected ${field} to be ${value}, but it is ${actual}`,
      );
    }
    assert.equal(vendor.hits, 1);
    assertHidden(error, [...Object.values(PERSON), encodeURIComponent(PERSON.name), ...vendor.secrets]);
    vendor.heal();
    assert.equal((await call()).outcome, "match", "The adapter must work again once the vendor does");
  },
];

const MAYBE = { kind: "unavailable", billed: "maybe" } as const;

const CHARGED = { kind: "unavailable", billed: /yes|maybe/ } as const;

const RULES: ContractRule[] = [
  answers("match"),
  answers("mismatch"),
  answers("not_found"),
  answers("unusable_card"),
  reports("a busy code", "busy", { kind: "unavailable" }),
  reports("an unknown code", "unknown", CHARGED),
  reports("an HTML page", "html", MAYBE),
  reports("an empty body", "empty", MAYBE),
  reports("an empty JSON object", { body: {} }, MAYBE),
  reports("a 500", 500, MAYBE),
  reports("a 500 that echoes the key and the person", "echo", { kind: "unavailable" }),
  reports("a connection reset after the request", "reset", MAYBE),
  reports("a redirect", { status: 307, headers: { location: "/" } }, { kind: "unavailable" }),
  reports("a 503", 503, { kind: "unavailable", billed: "no" }),
  reports("refused credentials", "unauthorized", { kind: "unauthorized", billed: "no" }),
  reports("an empty balance", (vendor) => vendor.runDry(), { kind: "out_of_credit", billed: "no" }),
  reports("the vendor's rate limit", (vendor) => vendor.throttle(), { kind: "throttled", billed: "no" }),
  reports("a 429 with Retry-After", (vendor) => vendor.throttle(47), { kind: "throttled", retryAfterMs: 47_000 }),
  [
    "reports a refused connection as unbilled",
    async ({ vendor, call }) => {
      await vendor.close();
      const { kind, billed } = await failureOf(call());
      assert.deepEqual({ kind, billed }, { kind: "unavailable", billed: "no" });
    },
  ],
  [
    "sends rare characters and punctuation unchanged",
    async ({ vendor, call, person }) => {
      for (const name of ["阿沛·测试", "王\u{20BB7}\uF92C\uE863", "O'NEIL, ANNE-MARIE"]) {
        await call({ ...person, name });
        assert.deepEqual(vendor.last, { ...person, name });
      }
    },
  ],
  [
    "checks a mobile or reports unsupported, and never drops it",
    async ({ vendor, adapter, call }) => {
      // An adapter that lists its products is given no others, and has each of them checked by the rule above.
      if (adapter.products) return;
      const person = sampleOf("mobile_3");
      const pending = call(person);
      if (await pending.catch(() => false)) return assert.deepEqual(vendor.last, person);
      const { kind, billed } = await failureOf(pending);
      assert.deepEqual({ kind, billed, hits: vendor.hits }, { kind: "unsupported", billed: "no", hits: 0 });
    },
  ],
  [
    "keeps concurrent calls apart",
    async ({ vendor, call, person }) => {
      vendor.knows([PERSON]);
      const names = Array.from({ length: 20 }, (_, index) => (index % 3 ? PERSON.name : "李四"));
      const outcomes = await Promise.all(names.map(async (name) => (await call({ ...person, name })).outcome));
      assert.deepEqual(
        outcomes,
        names.map((name) => (name === PERSON.name ? "match" : "mismatch")),
      );
      assert.equal(vendor.hits, names.length);
    },
  ],
  [
    "sends nothing once its signal has aborted",
    async ({ vendor, call }) => {
      await call();
      await assert.rejects(call(undefined, AbortSignal.abort()));
      await call();
      assert.equal(vendor.hits, 2);
    },
  ],
  [
    "gives up on a hanging vendor when its signal aborts",
    async ({ vendor, call }) => {
      vendor.hang();
      const controller = new AbortController();
      const ended = call(undefined, controller.signal).then(
        () => undefined,
        (error: unknown) => error,
      );
      for (let waited = 0; vendor.hits === 0 && waited < WAIT_MS; waited += 5) await sleep(5);
      controller.abort();
      const error = await Promise.race([ended, sleep(WAIT_MS, undefined, { ref: false })]);
      // Not `instanceof Error`, which is false under Jest for a signal's own reason.
      assert.ok(error, "The adapter must reject when its signal aborts");
      assert.notEqual(Reflect.get(Object(error), "billed"), "no", "A request that was sent may have been billed");
      assert.equal(vendor.hits, 1);
    },
  ],
  [
    "keeps its credentials out of sight",
    async ({ vendor, adapter, call }) => {
      await call();
      assertHidden(adapter, vendor.secrets);
    },
  ],
];

/**
 * The rules that every identity adapter must keep, as cases for any test runner. Each is run for every product
 * that the adapter lists, with a vendor of its own:
 *
 *     for (const { name, run } of adapterContract(startTencent, tencentIdentity)) test(name, run);
 */
export function adapterContract<Options>(
  start: () => Promise<LocalVendor<Options>>,
  create: (options: Options) => AnyAdapter,
): ContractCase[] {
  /** Checks one product, by default the first, and gives those after the first. */
  async function checkOne([, check]: ContractRule, chosen?: Product): Promise<Product[]> {
    const vendor = await start();
    try {
      const adapter = create(vendor.options);
      const [first = "id_2", ...others] = (adapter.products ?? []) as Product[];
      const product = chosen ?? first;
      const person = sampleOf(product);
      const call: ContractContext["call"] = async (input = person, signal = AbortSignal.timeout(WAIT_MS)) => {
        const asked = product === "id_2" && input.mobile ? "mobile_3" : product;
        return adapter.call({ ...input } as never, { signal, requestId: randomUUID(), product: asked });
      };
      await check({ vendor, adapter, product, person, call });
      return others;
    } finally {
      await vendor.close();
    }
  }

  return RULES.map((rule) => ({
    name: rule[0],
    async run() {
      for (const product of await checkOne(rule)) await checkOne(rule, product);
    },
  }));
}
