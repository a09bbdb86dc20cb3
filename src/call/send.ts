import type { CallContext, Provider } from "../provider.js";
import type { Call } from "./call.js";
import { type AttemptEnd, CANCELLED, classifyAnswer, classifyError, TIMED_OUT } from "./classify.js";
import type { Deadline } from "./deadline.js";

/** An adapter that changes its input must not change what the next one is asked. */
const copyOf = (input: unknown) => (input?.constructor === Object ? { ...input } : input);

/** Calls an adapter. This never rejects, and ends on time even if the adapter never does. */
export function send(
  adapter: Provider<unknown, unknown>,
  { input, requestId, product }: Call,
  deadline: Deadline,
  timeoutMs: number,
  now: number,
): Promise<AttemptEnd> {
  return new Promise((resolve) => {
    let controller: AbortController | undefined;
    let state: "running" | "ended" | "abandoned" = "running";
    const finish = (end: AttemptEnd) => {
      if (state !== "running") return;
      state = end === CANCELLED || end === TIMED_OUT ? "abandoned" : "ended";
      unwatch();
      resolve(end);
      if (state === "abandoned") controller?.abort();
    };
    const fail = (error: unknown) => finish(classifyError(error, input));
    const check = (answer: unknown) => {
      try {
        const end = classifyAnswer(answer, product.output, input);
        if (end instanceof Promise) end.then(finish, fail);
        else finish(end);
      } catch (error) {
        fail(error);
      }
    };
    // After a pause of our own the answer may be waiting unread, so a timeout gives the event loop one more turn.
    const unwatch = deadline.watch(
      () => finish(CANCELLED),
      now,
      timeoutMs,
      () => setImmediate(finish, TIMED_OUT),
    );
    const context: CallContext = {
      requestId,
      product: product.name,
      // Made on demand, since a signal costs more than the rest of an attempt.
      get signal() {
        controller ??= new AbortController();
        if (state === "abandoned") controller.abort();
        return controller.signal;
      },
    };
    try {
      Promise.resolve(adapter.call(copyOf(input), context)).then(check, fail);
    } catch (error) {
      fail(error);
    }
  });
}
