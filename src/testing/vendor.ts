import { once } from "node:events";
import { createServer, type Server, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { z } from "zod";
import { type Elements, type IdentityInput, OUTCOMES, type Outcome, VerimuxError } from "../index.js";
import type { Protocol, Reply, WireRequest } from "./protocol.js";
import { wireRequest, writeReply } from "./wire.js";

/** Whom a vendor knows: a list of people, one outcome for everyone, or a function that decides. The function gets an empty `idNumber` for a product that has none. */
export type People = readonly Elements[] | Outcome | ((person: Elements & IdentityInput) => Outcome);

/** Whom a local vendor knows at its start. `knows()` changes that later. */
export interface LocalVendorOptions {
  /** Default: `"match"`. With a list, an unlisted card (or else ID number, or else mobile) is not found, and any other difference is a mismatch. */
  people?: People;
}

const FAULTS = ["busy", "unauthorized", "unknown", "html", "empty", "echo", "reset"] as const;

/**
 * How a vendor fails: with an HTTP status; with its own code for `busy`, `unauthorized` or something `unknown`; with a
 * 200 that is `html` or `empty`; with a 500 that `echo`es the key and the person; by a `reset` of the connection
 * after reading the request; or with exactly the reply given.
 */
export type Fault = number | (typeof FAULTS)[number] | Reply;

const status = z.int().min(200).max(599);
const replySchema = z.strictObject({
  status: status.optional(),
  headers: z.record(z.string(), z.string()).optional(),
  body: z.unknown().optional(),
});
const faultSchema = z.union([status, z.enum(FAULTS), replySchema], {
  error: `must be an HTTP status, a reply or one of ${FAULTS.join(", ")}`,
});
const rateSchema = z.strictObject({ rate: z.number().min(0).max(1).default(1) });
const peopleSchema = z.custom<People>(
  (value) => Array.isArray(value) || typeof value === "function" || OUTCOMES.some((outcome) => outcome === value),
  "must be a list of people, an outcome or a function",
);
const optionsSchema = z.strictObject({ people: peopleSchema.default("match") });

/** A mistyped fault that did nothing would let a user's test pass for the wrong reason. */
function checked<T>(schema: z.ZodType<T>, value: unknown): T {
  const { success, data, error } = schema.safeParse(value);
  if (success) return data;
  throw new VerimuxError("INVALID_CONFIG", `Invalid setting for a local vendor: ${z.prettifyError(error)}`);
}

function judge(people: People, person: Elements): Outcome {
  if (typeof people === "string") return people;
  if (typeof people === "function") return people({ ...person, idNumber: person.idNumber ?? "" });
  const key = person.cardNumber ? "cardNumber" : person.idNumber ? "idNumber" : "mobile";
  const known = people.filter((listed) => listed[key] === person[key]);
  if (known.length === 0) return "not_found";
  const sent = Object.entries(person).filter(([, value]) => value);
  return known.some((listed) => sent.every(([element, value]) => Reflect.get(listed, element) === value))
    ? "match"
    : "mismatch";
}

/** What a troubled vendor does with a check. Undefined lets it be answered. */
type Misbehaviour = (person: Elements) => Reply | "hang" | "reset" | undefined;

/** A vendor on a loopback port. Each of `fail`, `hang`, `throttle` and `runDry` replaces the one before. */
export class LocalVendor<Options = unknown> implements AsyncDisposable {
  readonly url: string;
  /** Pass these to the vendor's adapter. */
  readonly options: Options;
  /** The made-up credentials that it expects. */
  readonly secrets: readonly string[];
  /** The checks that it has read, whatever it then did with them. */
  hits = 0;
  /** The person in the latest well-formed check, as they arrived. */
  last: Elements | undefined;

  readonly #server: Server;
  readonly #protocol: Protocol<Options, Elements>;
  readonly #used = new WeakSet<Socket>();
  #people: People;
  #misbehaviour: Misbehaviour | undefined;
  #delayMs = 0;
  #dropsReused = false;

  /** Use `startVendor`. */
  constructor(server: Server, protocol: Protocol<Options, Elements>, people: People) {
    this.#server = server;
    this.#protocol = protocol;
    this.#people = people;
    this.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    this.options = protocol.options(this.url);
    this.secrets = protocol.secrets;
    server.on("request", (request, response) => {
      if (this.#dropsReused && this.#used.has(request.socket)) return void request.socket.destroy();
      this.#used.add(request.socket);
      const chunks: Buffer[] = [];
      request.on("data", (chunk) => chunks.push(chunk));
      request.on("end", () => this.#serve(wireRequest(request, Buffer.concat(chunks).toString()), response));
    });
  }

  /** Changes whom it knows. */
  knows(people: People): void {
    this.#people = checked(peopleSchema, people);
  }

  /** Fails every check, or the share `rate` of them, evenly spread so that a test is repeatable. */
  fail(fault: Fault = 500, options: { rate?: number } = {}): void {
    checked(faultSchema, fault);
    const { rate } = checked(rateSchema, options);
    let seen = 0;
    this.#misbehaviour = (person) =>
      Math.floor(seen * rate) < Math.floor(++seen * rate) ? this.#failure(fault, person) : undefined;
  }

  /** Reads each check and never answers. */
  hang(): void {
    this.#misbehaviour = () => "hang";
  }

  /** Refuses with the vendor's own code for too many requests or, given seconds, with a 429 and `Retry-After`. */
  throttle(retryAfterSeconds?: number): void {
    if (retryAfterSeconds === undefined) this.#misbehaviour = (person) => this.#protocol.trouble("throttled", person);
    else this.fail({ status: 429, headers: { "retry-after": String(checked(z.int().min(0), retryAfterSeconds)) } });
  }

  /** Answers `after` more checks, then says that its balance is gone. */
  runDry(after = 0): void {
    let left = checked(z.int().min(0), after);
    this.#misbehaviour = (person) => (left-- > 0 ? undefined : this.#protocol.trouble("dry", person));
  }

  /** Waits before every reply, good or bad. */
  slow(delayMs: number): void {
    this.#delayMs = checked(z.number().min(0), delayMs);
  }

  /** Closes each kept-alive connection just as it is used again. The request is not read, and is not a hit. */
  dropReusedSockets(): void {
    this.#dropsReused = true;
  }

  /** Ends every fault and delay. */
  heal(): void {
    this.#misbehaviour = undefined;
    this.#delayMs = 0;
    this.#dropsReused = false;
  }

  /** Stops at once, also with requests hanging. From then on its port refuses connections. */
  close(): Promise<void> {
    return new Promise((resolve) => {
      this.#server.close(() => resolve());
      this.#server.closeAllConnections();
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #failure(fault: Fault, person: Elements): Reply | "reset" {
    if (typeof fault === "object" || fault === "reset") return fault;
    if (typeof fault === "number") return { status: fault, body: "The vendor failed" };
    if (fault === "html") return { body: "<!doctype html><title>Maintenance</title><p>Back soon: 0 1 200 ok</p>" };
    if (fault === "empty") return {};
    if (fault !== "echo") return this.#protocol.trouble(fault, person);
    // In plain text, and in the fields where vendors put their codes and references.
    const [code, reference] = [this.secrets[0], person.cardNumber ?? person.idNumber ?? person.mobile ?? ""];
    const fields = { Code: code, code, error_code: code, RequestId: reference, log_id: reference };
    const message = [...this.secrets, ...Object.values(person), encodeURIComponent(person.name)].join(" ");
    const body = { ...fields, message, Response: { ...fields, Error: { Code: code, Message: message } } };
    return { status: 500, headers: { "x-ca-request-id": reference }, body };
  }

  #serve(request: WireRequest, response: ServerResponse): void {
    const aside = this.#protocol.aside?.(request);
    if (aside) return void writeReply(response, aside);
    this.hits++;
    const action = this.#decide(request);
    if (action === "hang") return;
    const act = () => (action === "reset" ? response.destroy() : writeReply(response, action));
    if (this.#delayMs > 0) setTimeout(act, this.#delayMs).unref();
    else act();
  }

  #decide(request: WireRequest): Reply | "hang" | "reset" {
    const person = this.#protocol.read(request);
    if (!("name" in person)) return person;
    this.last = person;
    const misbehaviour = this.#misbehaviour?.(person);
    if (misbehaviour) return misbehaviour;
    const outcome = judge(this.#people, person);
    // An unusable card says nothing against a person who is checked without it.
    return this.#protocol.verdict(outcome === "unusable_card" && !person.cardNumber ? "match" : outcome, person);
  }
}

/** Starts a local server for a protocol of your own, with every fault that the built-in ones have. */
export async function startVendor<Options, Person extends Elements = IdentityInput>(
  protocol: Protocol<Options, NoInfer<Person>>,
  options: LocalVendorOptions = {},
): Promise<LocalVendor<Options>> {
  const { people } = checked(optionsSchema, options);
  const server = createServer().listen({ host: "127.0.0.1", port: 0, backlog: 4096 });
  await once(server, "listening");
  return new LocalVendor(server, protocol as unknown as Protocol<Options, Elements>, people);
}
