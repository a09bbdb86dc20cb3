import { z } from "zod";
import { isSuccess } from "../../http/status.js";
import type { HttpResponse } from "../../http/transport.js";
import type { Alert, Language } from "../alert.js";
import type { ChannelError } from "../channel.js";
import { type BuiltInChannel, deliver, JSON_TYPE, pacedChannel, refused, type ServiceRefusal } from "./delivery.js";
import { cut, lineOf, mobileOf, most } from "./text.js";

/** Past these a message is unreadable, whatever its size. */
const MAX_ALERTS = 200;
const MAX_MENTIONS = 50;

export const keyword = z.string().trim().min(1).max(64).optional();

/** What is particular to one chat service's robot. */
interface Robot {
  service: string;
  identity: string;
  intervalMs: number;
  language?: Language;
  /** The first line of every message. */
  keyword?: string;
  /** Makes text from rows mean nothing to the service. */
  escape(text: string): string;
  /** Set if the service can mention people by mobile. */
  mentions?: true;
  request(text: string, mobiles: string[]): { url: string; payload: unknown };
  /** A limit on the bytes of the text, or of the whole body. */
  limit: { of: "text" | "body"; bytes: number };
  failure(response: HttpResponse): ChannelError | undefined;
}

/** Full-width twins read the same, and start no mention, tag or link. */
export function inert(text: string): string {
  return text.replaceAll("@", "＠").replaceAll("<", "＜").replaceAll(">", "＞").replaceAll("](", "]（");
}

const code = z.int().min(-999_999_999).max(999_999_999);

/** For the services that answer with a number in `field`, 0 being success, whatever the HTTP status. */
export function codedFailure(service: string, field: string, codes: Record<number, ServiceRefusal>): Robot["failure"] {
  const answer = z.object({ [field]: code });
  return (response) => {
    const given = answer.safeParse(response.body).data?.[field];
    if (given === 0 && isSuccess(response)) return undefined;
    return refused(service, response, given, given === undefined ? undefined : codes[given]);
  };
}

/** A channel that packs a backlog into as few chat messages as the service's size limit allows. */
export function robotChannel(robot: Robot): BuiltInChannel {
  const { service, limit } = robot;
  const linesOf = (alerts: readonly Alert[]) => alerts.map((alert) => lineOf(alert, robot.language));

  function mobilesOf(alerts: readonly Alert[]): string[] {
    return robot.mentions ? [...new Set(alerts.flatMap(({ contact }) => mobileOf(contact.mobile) ?? []))] : [];
  }

  function build(lines: string, mobiles: string[]) {
    const text = (robot.keyword ? `${robot.keyword}\n` : "") + robot.escape(lines);
    const { url, payload } = robot.request(text, mobiles);
    const body = JSON.stringify(payload);
    return { url, body, fits: Buffer.byteLength(limit.of === "text" ? text : body) <= limit.bytes };
  }

  return pacedChannel({
    service,
    identity: robot.identity,
    intervalMs: robot.intervalMs,
    fit(alerts) {
      const lines = linesOf(alerts.slice(0, MAX_ALERTS));
      const fitting = most(lines.length, (count) => {
        const mobiles = mobilesOf(alerts.slice(0, count));
        return mobiles.length <= MAX_MENTIONS && build(lines.slice(0, count).join("\n"), mobiles).fits;
      });
      return Math.max(1, fitting);
    },
    async send(alerts, signal) {
      const mobiles = mobilesOf(alerts);
      const lines = cut(linesOf(alerts).join("\n"), (text) => build(text, mobiles).fits);
      const { url, body } = build(lines, mobiles);
      const failure = robot.failure(await deliver(service, { method: "POST", url, headers: JSON_TYPE, body, signal }));
      if (failure) throw failure;
    },
  });
}
