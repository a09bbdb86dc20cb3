import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import {
  type Billed,
  type FailureKind,
  type IdentityAnswer,
  type IdentityInput,
  type IdentityProvider,
  ProviderError,
} from "../index.js";
import type { Fault, LocalVendor } from "./vendor.js";

/** One rule of the adapter contract. `run` rejects if the adapter breaks it. */
export interface ContractCase {
  name: string;
  run(): Promise<void>;
}

const PERSON = { name: "张三", idNumber: "11010519491231002X" };
const MOBILE = "13800138000";
/** Far beyond any honest wait, so that a broken adapter fails its case and does not hang the run. */
const WAIT_MS = 4_000;

interface Rig {
  vendor: LocalVendor;
  adapter: IdentityProvider;
  call(person?: IdentityInput, signal?: AbortSignal): Promise<IdentityAnswer>;
}
type Rule = [name: string, check: (rig: Rig) => Promise<void>];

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

const answers = (outcome: IdentityAnswer["outcome"]): Rule => [
  `answers ${outcome} with one request`,
  async ({ vendor, call }) => {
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
): Rule => [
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

const RULES: Rule[] = [
  answers("match"),
  answers("mismatch"),
  answers("not_found"),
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
    async ({ vendor, call }) => {
      for (const name of ["阿沛·测试", "王\u{20BB7}\uF92C\uE863", "O'NEIL, ANNE-MARIE"]) {
        await call({ ...PERSON, name });
        assert.deepEqual(vendor.last, { ...PERSON, name });
      }
    },
  ],
  [
    "checks a mobile or reports unsupported, and never drops it",
    async ({ vendor, call }) => {
      const person = { ...PERSON, mobile: MOBILE };
      const pending = call(person);
      if (await pending.catch(() => false)) return assert.deepEqual(vendor.last, person);
      const { kind, billed } = await failureOf(pending);
      assert.deepEqual({ kind, billed, hits: vendor.hits }, { kind: "unsupported", billed: "no", hits: 0 });
    },
  ],
  [
    "keeps concurrent calls apart",
    async ({ vendor, call }) => {
      vendor.knows([PERSON]);
      const names = Array.from({ length: 20 }, (_, index) => (index % 3 ? PERSON.name : "李四"));
      const outcomes = await Promise.all(names.map(async (name) => (await call({ ...PERSON, name })).outcome));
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
      await assert.rejects(call(PERSON, AbortSignal.abort()));
      await call();
      assert.equal(vendor.hits, 2);
    },
  ],
  [
    "gives up on a hanging vendor when its signal aborts",
    async ({ vendor, call }) => {
      vendor.hang();
      const controller = new AbortController();
      const ended = call(PERSON, controller.signal).catch((error: unknown) => error);
      for (let waited = 0; vendor.hits === 0 && waited < WAIT_MS; waited += 5) await sleep(5);
      controller.abort();
      const error = await Promise.race([ended, sleep(WAIT_MS, undefined, { ref: false })]);
      assert.ok(error instanceof Error, "The adapter must reject when its signal aborts");
      assert.notEqual(Reflect.get(error, "billed"), "no", "A request that was sent may have been billed");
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
 * The rules that every identity adapter must keep, as cases for any test runner. Each starts its own vendor:
 *
 *     for (const { name, run } of adapterContract(startTencent, tencentIdentity)) test(name, run);
 */
export function adapterContract<Options>(
  start: () => Promise<LocalVendor<Options>>,
  create: (options: Options) => IdentityProvider,
): ContractCase[] {
  return RULES.map(([name, check]) => ({
    name,
    async run() {
      const vendor = await start();
      try {
        const adapter = create(vendor.options);
        const call: Rig["call"] = async (person = PERSON, signal = AbortSignal.timeout(WAIT_MS)) =>
          adapter.call({ ...person }, { signal, requestId: randomUUID() });
        await check({ vendor, adapter, call });
      } finally {
        await vendor.close();
      }
    },
  }));
}
