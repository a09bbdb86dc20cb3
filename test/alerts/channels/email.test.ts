import { expect, it } from "vitest";
import { email } from "../../../src/alerts/channels/index.js";
import { LOGIN, smtpServer } from "../../support/channel-servers.js";
import { alertOf, crowd, drain, expectNoSecret, failureOf } from "./support.js";

const from = "Verimux <alerts@example.com>";

async function open(options = {}, serverOptions = {}) {
  const server = await smtpServer(serverOptions);
  const { host, port } = server;
  return { server, channel: email({ host, port, auth: LOGIN, tls: { rejectUnauthorized: false }, from, ...options }) };
}

it.each([false, true])("mails the contact over TLS, with secure: %s", async (secure) => {
  const { server, channel } = await open({ secure }, { secure });
  await channel.send(alertOf());
  expect(server.mails).toMatchObject([
    { recipients: ["wang@example.com"], subject: "[verimux] near its limit: checkout", html: false, secure: true },
  ]);
  expect(server.mails[0].text.trim()).toBe(alertOf().message);
  expectNoSecret(channel);
});

it("writes the subject in its own language, or else the router's", async () => {
  for (const [language, alert] of [
    ["zh", alertOf()],
    [undefined, alertOf({}, "zh")],
  ]) {
    const { server, channel } = await open({ language });
    await channel.send(alert);
    expect(server.mails[0].subject).toBe("[verimux] 额度预警: checkout");
    expect(server.mails[0].text.trim()).toBe(alertOf({}, "zh").message);
  }
});

it("lets no name add a header or a recipient", async () => {
  const { server, channel } = await open();
  const name = "x\r\nBcc: other@example.com\r\n\r\n<b>";
  await channel.send(alertOf({ name, contact: { name } }));
  const [{ recipients, headers, subject }] = server.mails;
  expect(recipients).toEqual(["wang@example.com"]);
  expect(headers.has("bcc")).toBe(false);
  expect(subject).toBe("[verimux] near its limit: x Bcc: other@example.com <b>");
});

it.each([
  null,
  "",
  "wang",
  "a@example.com, b@example.com",
  "a@example.com\r\nBcc: b@example.com",
  "all: a@example.com;",
])("fails for good on the address %j, unless there is a fallback", async (address) => {
  const alert = alertOf({ contact: { email: address } });
  const strict = await open();
  expect((await failureOf(strict.channel.send(alert))).permanent).toBe(true);
  expect(strict.server.logins).toBe(0);
  const { server, channel } = await open({ fallbackTo: "ops@example.com" });
  await channel.send(alert);
  expect(server.mails[0].recipients).toEqual(["ops@example.com"]);
});

it("packs a backlog into one mail for each run of one contact's alerts", async () => {
  const { server, channel } = await open();
  const alerts = crowd((index) => ({ email: index < 150 ? "a@example.com" : "b@example.com" }));
  await drain(channel, alerts, server);
  expect(server.mails.map(({ recipients, subject }) => [...recipients, subject])).toEqual([
    ["a@example.com", "[verimux] near its limit: source-0-end and 149 more"],
    ["b@example.com", "[verimux] near its limit: source-150-end and 49 more"],
  ]);
  expect(server.mails.flatMap(({ text }) => text.trim().split("\n\n"))).toEqual(alerts.map(({ message }) => message));
});

it.each([
  [550, { permanent: false, retryAfterMs: undefined }],
  [451, { permanent: false, retryAfterMs: undefined }],
  [421, { permanent: false, retryAfterMs: 60_000 }],
])("reports SMTP %d without the server's text", async (code, expected) => {
  const { server, channel } = await open();
  server.refusal = code;
  const error = await failureOf(channel.send(alertOf()));
  expect(error).toMatchObject({ ...expected, message: expect.stringContaining(`SMTP ${code}`) });
});

it.each([
  [550, "5.1.1 <wang@example.com>: Recipient address rejected", true],
  [553, "5.1.3 Bad recipient address syntax", true],
  [551, "5.1.6 User has moved", true],
  [550, "User not found: wang@example.com", true],
  [550, "Mailbox not found. See the help page", true],
  [550, "No such user here", true],
  [550, "5.7.1 Relaying denied, or user unknown", false],
  [553, "5.1.8 Domain of sender address does not exist", false],
  [550, "5.1.7 Invalid address", false],
  [550, "RP:QRC 163 mx4", false],
  [550, "Sender verify failed: user unknown", false],
  [450, "4.1.1 User unknown", false],
  [450, "Mailbox not found", false],
])("takes %i %s to be permanent: %s", async (responseCode, text, permanent) => {
  const onRcptTo = (_address, _session, done) => done(Object.assign(new Error(text), { responseCode }));
  const { channel } = await open({}, { onRcptTo });
  const error = await failureOf(channel.send(alertOf()));
  expect(error.permanent).toBe(permanent);
  expect(error.message).not.toContain(text.slice(-8));
});

it("counts in the subject the sources that share an alert", async () => {
  const { server, channel } = await open();
  await channel.send(alertOf({ type: "source_down", others: ["b", "c", "d"] }));
  expect(server.mails[0].subject).toBe("[verimux] calls failing: checkout and 3 more");
});

it("says when the login is refused", async () => {
  const { channel } = await open({ auth: { ...LOGIN, user: "other" } });
  expect((await failureOf(channel.send(alertOf()))).message).toContain("the login was refused (EAUTH, SMTP 535)");
});

it.each([
  ["without TLS", {}, { disabledCommands: ["STARTTLS"], allowInsecureAuth: true }],
  ["to an untrusted certificate", { tls: undefined }, {}],
])("sends no password %s", async (_, options, serverOptions) => {
  const { server, channel } = await open(options, serverOptions);
  await failureOf(channel.send(alertOf()));
  expect(server.logins).toBe(0);
});

it("uses a relay that has no login and no TLS", async () => {
  const { server, channel } = await open({ auth: undefined }, { disabledCommands: ["STARTTLS", "AUTH"] });
  await channel.send(alertOf());
  expect(server.mails).toHaveLength(1);
});

it("gives up on a silent server when aborted", async () => {
  const controller = new AbortController();
  const { channel } = await open({}, { onMailFrom: () => controller.abort() });
  expect((await failureOf(channel.send(alertOf(), controller))).permanent).toBe(false);
});

it.each([
  [{ from: "a@example.com, b@example.com" }, "from"],
  [{ from: "x\r\nBcc: y <a@example.com>" }, "from"],
  [{ host: "smtp://127.0.0.1" }, "host"],
  [{ auth: { user: "u" } }, "auth.pass"],
  [{ to: "a@example.com" }, '"to"'],
])("refuses the options %j", (options, field) => {
  expect(() => email({ host: "127.0.0.1", from, ...options })).toThrow(field);
});
