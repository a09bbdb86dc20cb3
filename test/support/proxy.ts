import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** One direction of a connection. While it is held, its bytes and its end wait, as on a broken network. */
function direction(to) {
  let held: (() => void)[] | undefined;
  const pass = (step) => (held ? held.push(step) : step());
  return {
    write: (chunk) => pass(() => to.write(chunk)),
    end: () => pass(() => to.end()),
    hold() {
      held ??= [];
    },
    release() {
      const steps = held ?? [];
      held = undefined;
      for (const step of steps) step();
    },
  };
}

/** What can happen to a chosen request. Each returns what is then done when the server's reply comes. */
const FAULTS = {
  "request lost": (link) => link.cut(),
  "reply lost": (link) => link.cut,
  "request held": (link) => link.up.hold(),
  "reply held": (link) => link.down.hold(),
};

/** A TCP proxy in front of the database at `url`, until the test ends. It can delay what the client sends. */
export async function startProxy(url, delayMs = 0) {
  const target = new URL(url);
  const address = { host: target.hostname, port: Number(target.port || (url.startsWith("postgres") ? 5432 : 3306)) };
  const links = new Set();
  let silent = false;
  let trap;

  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    const upstream = connect({ ...address, allowHalfOpen: true, noDelay: true });
    const link = {
      client,
      up: direction(upstream),
      down: direction(client),
      serverDone: new Promise((resolve) => upstream.on("end", resolve).on("close", resolve)),
      cut() {
        client.destroy();
        upstream.destroy();
      },
    };
    links.add(link);
    proxy.accepted++;
    if (silent) link.up.hold();
    if (silent) link.down.hold();
    let transaction = "";
    let onReply;
    client.on("data", (chunk) => {
      if (trap) {
        const request = chunk.toString("latin1");
        transaction = (request.includes("BEGIN") ? "" : transaction) + request;
        if (trap.matches(request, transaction)) {
          onReply = FAULTS[trap.fault](link);
          trap.sprung(link);
          trap = undefined;
        }
      }
      if (delayMs) setTimeout(link.up.write, delayMs, chunk);
      else link.up.write(chunk);
    });
    upstream.on("data", (chunk) => (onReply ? onReply() : link.down.write(chunk)));
    client.on("end", link.up.end).on("error", link.up.end);
    upstream.on("end", link.down.end).on("error", link.down.end);
  });
  const listen = (port) => once(server.listen(port, "127.0.0.1"), "listening");
  await listen(0);
  const { port } = server.address();
  const own = new URL(url);
  own.host = `127.0.0.1:${port}`;

  const proxy = {
    url: own.href,
    accepted: 0,
    /** Connections that the client has not let go of. */
    open: () => [...links].filter(({ client }) => !client.destroyed && !client.readableEnded).length,
    /** Resets every connection. New ones work. */
    cut() {
      for (const link of links) link.cut();
      links.clear();
    },
    refuse() {
      server.close();
      proxy.cut();
    },
    /** Nothing passes either way, on old connections or new, and nobody is told. */
    blackHole() {
      silent = true;
      for (const { up, down } of links) for (const way of [up, down]) way.hold();
    },
    /** New connections work again. Held ones stay dead unless `deliver` is called. */
    async heal() {
      silent = false;
      if (!server.listening) await listen(port);
    },
    /** Lets everything that was held arrive, late. */
    deliver() {
      for (const { up, down } of links) for (const way of [up, down]) way.release();
    },
    /** Applies a fault to the next request for which `matches(request, transactionSoFar)`. Resolves to its link. */
    trap: (matches, fault) =>
      new Promise((sprung) => {
        trap = { matches, fault, sprung };
      }),
  };
  onTestFinished(proxy.refuse);
  return proxy;
}

const isOneStatement = (request) => /verimux_[0-9a-f]{16}|SET @fit/.test(request);

/** Tell the requests that commit each kind of write. */
export const COMMITS = {
  oneStatement: isOneStatement,
  refund: (request) => isOneStatement(request) && /[" ]-1[",]/.test(request),
  locked: (request, transaction) =>
    !isOneStatement(request) && request.includes("COMMIT") && transaction.includes("/provider/"),
  ledger: (request, transaction) => request.includes("COMMIT") && transaction.includes("verimux_ledger"),
};
