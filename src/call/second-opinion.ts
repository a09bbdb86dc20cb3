import type { FleetHealth, GivenAnswer } from "../health/fleet.js";
import type { Records } from "../records/records.js";
import { type Answer, type Call, verdictOf } from "./call.js";
import type { Failover } from "./failover.js";
import { ABORTED, CallFailure } from "./failure.js";
import type { Route } from "./route.js";

/** Where two providers differ, the outcome that comes first stands. */
const PRECEDENCE = ["match", "unusable_card", "mismatch", "not_found"];

/** The outcomes that each value of `second_opinion` puts to one more provider. */
const DOUBTED: Record<string, readonly string[]> = { not_found: ["not_found"], negative: ["not_found", "mismatch"] };

function givenAnswer(answer: Answer): GivenAnswer {
  const { outcome, ambiguous = false } = verdictOf(answer);
  return { provider: answer.provider, outcome, ambiguous };
}

/** An ambiguous answer means "mismatch or no record", and so agrees with both. */
export function agree(first: Answer, second: Answer): boolean {
  const verdicts = [verdictOf(first), verdictOf(second)] as const;
  if (verdicts[0].outcome === verdicts[1].outcome) return true;
  return (
    verdicts.some(({ ambiguous }) => ambiguous) && verdicts.every(({ outcome }) => DOUBTED.negative?.includes(outcome))
  );
}

function better(first: Answer, second: Answer): Answer {
  const [one, other] = [verdictOf(first), verdictOf(second)];
  if (one.ambiguous || other.ambiguous) return one.ambiguous ? second : first;
  return PRECEDENCE.indexOf(other.outcome) < PRECEDENCE.indexOf(one.outcome) ? second : first;
}

/** Puts a doubtful answer to an identity check to one more provider. */
export class SecondOpinions {
  readonly #context: { failover: Failover; health: FleetHealth; records: Records };

  constructor(context: { failover: Failover; health: FleetHealth; records: Records }) {
    this.#context = context;
  }

  /** Because the answer is ambiguous, the source asks for it, or the provider is suspected of wrong answers. */
  isWanted({ source, product }: Call, answer: Answer): boolean {
    if (!product.isIdentity) return false;
    const { health } = this.#context;
    const given = givenAnswer(answer);
    const suspected = health.answered(source.name, product.name, given, performance.now());
    const setting = source.fields.secondOpinion;
    if (given.ambiguous || (setting && DOUBTED[setting]?.includes(given.outcome))) return true;
    // Banks lock a card after a few checks, so a suspicion of ours is not reason enough.
    if (suspected && !product.parallel) health.compared(source.name, product.name, given, undefined, performance.now());
    return suspected && product.parallel;
  }

  /** The answer that stands. If no second one can be had, that is the first. */
  async decide(route: Route, first: Answer): Promise<Answer> {
    const { health, records } = this.#context;
    const { call } = route;
    const attemptsBefore = call.attempts.length;
    const second = await this.#ask(route, verdictOf(first).ambiguous === true);
    health.compared(
      call.source.name,
      call.product.name,
      givenAnswer(first),
      second && givenAnswer(second),
      performance.now(),
    );
    if (call.deadline.failure() === ABORTED) throw ABORTED;
    if (!second) return call.attempts.length > attemptsBefore ? { ...first, unconfirmed: true } : first;
    records.addComparison(call, { provider: first.provider, other: second.provider, same: agree(first, second) });
    const answer = better(first, second);
    return verdictOf(first).outcome === verdictOf(second).outcome ? answer : { ...answer, disputed: true };
  }

  /** Asks one provider that can serve the input or, if `persists`, one after another. It never waits for a cap. */
  async #ask(route: Route, persists: boolean): Promise<Answer | undefined> {
    const { failover } = this.#context;
    const { deadline, attempts } = route.call;
    const attemptsBefore = attempts.length;
    const hasAsked = () => attempts.slice(attemptsBefore).some(({ result }) => result !== "unsupported");
    try {
      while (!deadline.failure() && (persists || !hasAsked())) {
        const choice = failover.next(route);
        const answer = choice && (await failover.attempt(route, choice, { purpose: "second_opinion", deadline }));
        if (answer || !choice) return answer;
      }
    } catch (failure) {
      if (!(failure instanceof CallFailure)) throw failure;
    }
    return undefined;
  }
}
