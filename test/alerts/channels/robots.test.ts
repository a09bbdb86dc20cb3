import { describe, expect, it } from "vitest";
import { dingtalk, feishu, slack, wecom } from "../../../src/alerts/channels/index.js";
import {
  dingtalkServer,
  feishuServer,
  SECRET,
  slackServer,
  TOKEN,
  wecomServer,
} from "../../support/channel-servers.js";
import { alertOf, crowd, drain, expectNoSecret, failureOf } from "./support.js";

const ROBOTS = {
  dingtalk: {
    start: dingtalkServer,
    create: (options) => dingtalk({ secret: SECRET, ...options }),
    textOf: ({ json }) => json.text.content,
    mentionsOf: ({ json }) => json.at.atMobiles,
    burst: 20,
    restMs: 600_000,
  },
  wecom: {
    start: wecomServer,
    create: wecom,
    textOf: ({ json }) => json.text.content,
    mentionsOf: ({ json }) => json.text.mentioned_mobile_list,
    burst: 20,
    restMs: 60_000,
  },
  feishu: {
    start: feishuServer,
    create: (options) => feishu({ secret: SECRET, ...options }),
    textOf: ({ json }) => json.content.text,
    burst: 100,
    restMs: 1000,
  },
  slack: { start: slackServer, create: slack, textOf: ({ json }) => json.text, burst: 100, restMs: 1000 },
};

async function open(name, options = {}) {
  const server = await ROBOTS[name].start();
  return { server, channel: ROBOTS[name].create({ url: server.url, ...options }) };
}

const ownMobile = (index) => ({ mobile: String(13_800_000_000 + index) });

describe.each(Object.entries(ROBOTS))("%s", (name, { create, textOf, burst, restMs }) => {
  it("delivers the router's message, or its own language", async () => {
    for (const language of [undefined, "zh"]) {
      const { server, channel } = await open(name, { language });
      await channel.send(alertOf());
      expect(server.messages.map(textOf)).toEqual([alertOf({}, language).message]);
    }
  });

  it.each(["en", "zh"])("gets 200 alerts in %s through within 90 s, each once and whole", async (language) => {
    const { server, channel } = await open(name, { language });
    const alerts = crowd(ownMobile);
    expect(await drain(channel, alerts, server)).toBeLessThan(90_000);
    expect(server.messages.flatMap((message) => textOf(message).split("\n"))).toEqual(
      alerts.map((alert) => alertOf(alert, language).message),
    );
  });

  it("is never throttled at its pace", async () => {
    const { server, channel } = await open(name);
    await drain({ ...channel, digest: { ...channel.digest, fit: () => 1 } }, crowd().slice(0, burst + 10), server);
    expect(server.messages).toHaveLength(burst + 10);
  });

  it("asks for a rest when the service throttles it", async () => {
    const { channel } = await open(name);
    const flood = async () => {
      for (let sent = 0; sent <= burst; sent++) await channel.send(alertOf());
    };
    expect((await failureOf(flood())).retryAfterMs).toBeGreaterThanOrEqual(restMs);
  });

  it("cuts an oversized alert between characters", async () => {
    const { server, channel } = await open(name);
    await drain(channel, [alertOf({ name: '𠮷&"'.repeat(9000) }), alertOf()], server);
    const [long, short] = server.messages.map(textOf);
    expect(long).toMatch(/^Source "(𠮷|&amp;|&(?!a)|"){500,}…$/u);
    expect(short).toBe(alertOf().message);
  });

  it("keeps names from rows as text", async () => {
    const { server, channel } = await open(name);
    const text = '@all <@U1> <!channel> <at user_id="all">x</at>\n@13900000000';
    await channel.send(alertOf({ name: text, contact: { name: text } }));
    expect(textOf(server.messages[0])).toContain("channel");
    expect(textOf(server.messages[0])).not.toMatch(/[@<>\n]/);
  });

  it.each([
    { body: `<html>${TOKEN}</html>` },
    { body: "" },
    { body: { errcode: 777, code: 777, errmsg: TOKEN } },
    { body: { errcode: TOKEN, code: TOKEN } },
    { status: 500, body: { errcode: 0, code: 0 } },
    { status: 302, headers: { location: "/elsewhere" }, body: "ok" },
  ])("fails, to be tried again, on the answer %j", async (answer) => {
    const { server, channel } = await open(name);
    server.answer = answer;
    const error = await failureOf(channel.send(alertOf()));
    expect(error).toMatchObject({ permanent: false, message: expect.stringContaining(`HTTP ${answer.status ?? 200}`) });
    expect(server.hits).toBe(1);
  });

  it("gives up on a hanging service when aborted", async () => {
    const { server, channel } = await open(name);
    server.answer = "hang";
    const controller = new AbortController();
    const failure = failureOf(channel.send(alertOf(), controller));
    await expect.poll(() => server.hits, { timeout: 10_000 }).toBe(1);
    controller.abort();
    expect((await failure).message).toContain("did not answer");
  });

  it("shares its pace with the same robot only, and shows no secret", async () => {
    const { server, channel } = await open(name);
    expect(create({ url: `${server.url}${server.url.includes("?") ? "&" : "?"}x=1` }).pace).toEqual(channel.pace);
    expect(create({ url: `${server.url}2` }).pace.key).not.toBe(channel.pace.key);
    expectNoSecret(channel);
  });

  it.each([
    [{ url: `ftp://127.0.0.1/${TOKEN}` }, "url"],
    [{ url: undefined }, "url"],
    [{ url: "http://127.0.0.1/", language: "fr" }, "language"],
    [{ url: "http://127.0.0.1/", token: TOKEN }, "token"],
  ])("refuses the options %j", async (options, field) => {
    const error = await (async () => create(options))().catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "INVALID_CONFIG", message: expect.stringContaining(field) });
    expectNoSecret(error);
  });
});

describe.each(["dingtalk", "wecom"])("%s mentions", (name) => {
  const { mentionsOf } = ROBOTS[name];

  it.each([
    ["13800000000", ["13800000000"]],
    ["+86 138-0000-0000", ["13800000000"]],
    ["１３８００００００００", ["13800000000"]],
    ["@all", []],
    ["13800000000,13900000000", []],
    [null, []],
  ])("for the mobile %j: %j", async (mobile, mentions) => {
    const { server, channel } = await open(name);
    await channel.send(alertOf({ contact: { mobile } }));
    expect(server.messages.map(mentionsOf)).toEqual([mentions]);
  });

  it("every contact of a backlog, at most 50 a message", async () => {
    const { server, channel } = await open(name);
    await drain(channel, crowd(ownMobile), server);
    expect(new Set(server.messages.flatMap(mentionsOf)).size).toBe(200);
    expect(Math.max(...server.messages.map((message) => mentionsOf(message).length))).toBeLessThanOrEqual(50);
  });
});

it.each([
  ["dingtalk", "signature, keyword or IP address check failed (HTTP 200, code 310000)"],
  ["feishu", "the signature is wrong, or the clock is off (HTTP 200, code 19021)"],
])("%s says when its secret is wrong", async (name, message) => {
  const { channel } = await open(name, { secret: "SECwrong" });
  expect((await failureOf(channel.send(alertOf()))).message).toContain(message);
});

it("dingtalk serves a robot that demands a keyword and no signature", async () => {
  const server = await dingtalkServer({ secret: "", keyword: "告警" });
  await failureOf(dingtalk({ url: server.url }).send(alertOf()));
  await dingtalk({ url: server.url, keyword: "告警" }).send(alertOf());
  expect(server.messages.map(ROBOTS.dingtalk.textOf)).toEqual([`告警\n${alertOf().message}`]);
});

it("feishu makes no link of a name", async () => {
  const { server, channel } = await open("feishu");
  await channel.send(alertOf({ name: "[pay](x)" }));
  expect(server.messages[0].json.content.text).toContain("[pay]（x)");
});

it("slack turns formatting off, and names a removed webhook", async () => {
  const { server, channel } = await open("slack");
  await channel.send(alertOf({ name: "*a* &lt;" }));
  expect(server.messages[0].json).toMatchObject({ mrkdwn: false, text: expect.stringContaining("*a* &amp;lt;") });
  expect((await failureOf(slack({ url: `${server.url}x` }).send(alertOf()))).message).toContain("404, code no_service");
});

it.each([
  ["feishu", { status: 400, body: { code: 9499, msg: "too many request" } }, "too many messages", 20_000],
  ["feishu", { status: 400, body: { code: 9499, msg: "Bad Request" } }, "malformed", undefined],
  ["dingtalk", { body: { errcode: 660026 } }, "too many messages", 60_000],
  ["dingtalk", { body: { errcode: 90030 } }, "allowance is spent", 3_600_000],
  ["wecom", { body: { errcode: 45033 } }, "too many messages", 5000],
])("%s reads %j as: %s", async (name, answer, why, retryAfterMs) => {
  const { server, channel } = await open(name);
  server.answer = answer;
  const error = await failureOf(channel.send(alertOf()));
  expect(error).toMatchObject({ message: expect.stringContaining(why), retryAfterMs, permanent: false });
});
