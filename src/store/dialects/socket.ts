import { Socket } from "node:net";

/** Shorter than the time after which load balancers and NAT gateways silently forget an idle connection. */
const KEEP_ALIVE_MS = 30_000;

/** A connection's one socket. It never keeps the process alive: the timer of the statement under way does that. */
export class ConnectionSocket extends Socket {
  #claimed = false;

  constructor() {
    super();
    this.setNoDelay(true).setKeepAlive(true, KEEP_ALIVE_MS).unref();
    // The driver reports errors to the statement under way; one that comes between statements must not crash.
    this.on("error", () => {});
  }

  get lost(): boolean {
    return this.destroyed || this.readableEnded;
  }

  /** A driver that asks twice is reconnecting behind our back, perhaps in the middle of a transaction. */
  claim(): this {
    if (this.#claimed) throw new Error("the connection was lost");
    this.#claimed = true;
    return this;
  }

  override ref(): this {
    return this;
  }
}
