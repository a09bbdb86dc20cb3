// Local stand-ins for the alert services. Each checks signatures and limits with code of its own, not the product's.
import { createHash, createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { simpleParser } from "mailparser";
import { SMTPServer } from "smtp-server";
import { onTestFinished } from "vitest";

export const TOKEN = "robot-token-5f1c9a7e";
export const SECRET = "SECexample-robot-secret";
export const WEBHOOK_SECRET = `whsec_${Buffer.from("example-webhook-secret-32-bytes!").toString("base64")}`;
export const SMS = {
  accessKeyId: "example-alibaba-id",
  accessKeySecret: "example-alibaba-secret",
  signName: "测试签名",
  templateCode: "SMS_000000000",
};

const MINUTE = 60_000;
const hmac = (key, message) => createHmac("sha256", key).update(message);
const sha256 = (message) => createHash("sha256").update(message).digest("hex");
const near = (time, tolerance) => Math.abs(Date.now() - time) <= tolerance;

export const dingtalkSign = (secret, timestamp) => hmac(secret, `${timestamp}\n${secret}`).digest("base64");
export const feishuSign = (secret, timestamp) => hmac(`${timestamp}\n${secret}`, "").digest("base64");
export const webhookSign = (secret, id, timestamp, body) =>
  `v1,${hmac(Buffer.from(secret.slice("whsec_".length), "base64"), `${id}.${timestamp}.${body}`).digest("base64")}`;

export function acs3Sign(secret, url, headers, body) {
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1];
  const block = names.split(";").map((name) => `${name}:${headers[name]}\n`);
  const query = url.search.slice(1).split("&").sort().join("&");
  const canonical = ["POST", url.pathname, query, block.join(""), names, sha256(body)].join("\n");
  return hmac(secret, `ACS3-HMAC-SHA256\n${sha256(canonical)}`).digest("hex");
}

/**
 * Serves until the test ends. `refuse` gives the answer to a bad request. `messages` are those accepted, `refusals`
 * the answers to the others; a test sets `answer` to override the service, and adds to `skippedMs` in place of waiting.
 */
async function serve(path, success, refuse) {
  const service = { url: "", messages: [], refusals: [], answer: undefined, skippedMs: 0, hits: 0 };
  const server = createServer(async (incoming, outgoing) => {
    const body = await text(incoming);
    const now = performance.now() + service.skippedMs;
    const url = new URL(incoming.url, service.url);
    const request = { url, headers: incoming.headers, body, json: body && JSON.parse(body), now };
    const within = (ms) => service.messages.filter((message) => now - message.now < ms);
    service.hits++;
    if (service.answer === "hang") return;
    const refusal = service.answer ?? refuse(request, within);
    if (refusal) service.refusals.push(refusal);
    else service.messages.push(request);
    const { status = 200, headers, body: answer } = refusal ?? { body: success };
    outgoing.writeHead(status, headers).end(typeof answer === "string" ? answer : JSON.stringify(answer));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  service.url = `http://127.0.0.1:${server.address().port}${path}`;
  return service;
}

const errcode = (code) => ({ body: { errcode: code, errmsg: `refused ${TOKEN}` } });

export function dingtalkServer({ secret = SECRET, keyword = "" } = {}) {
  let blockedUntil = 0;
  return serve(`/robot/send?access_token=${TOKEN}`, { errcode: 0 }, ({ url, headers, body, json, now }, within) => {
    const { access_token, timestamp, sign } = Object.fromEntries(url.searchParams);
    if (access_token !== TOKEN) return errcode(300005);
    if (!headers["content-type"]?.startsWith("application/json")) return errcode(43004);
    if (secret && !(sign === dingtalkSign(secret, timestamp) && near(timestamp, 60 * MINUTE))) return errcode(310000);
    if (json.msgtype !== "text") return errcode(400105);
    if (!json.text.content.includes(keyword)) return errcode(310000);
    if (Buffer.byteLength(body) > 20_000) return errcode(460101);
    if (within(MINUTE).length >= 20) blockedUntil = now + 10 * MINUTE;
    return now < blockedUntil ? errcode(410100) : undefined;
  });
}

export function wecomServer() {
  return serve(`/cgi-bin/webhook/send?key=${TOKEN}`, { errcode: 0 }, ({ url, json }, within) => {
    if (url.searchParams.get("key") !== TOKEN) return errcode(93000);
    if (json.msgtype !== "text" || Buffer.byteLength(json.text.content) > 2048) return errcode(40058);
    return within(MINUTE).length >= 20 ? errcode(45009) : undefined;
  });
}

export function feishuServer() {
  const code = (value) => ({ body: { code: value, msg: `refused ${TOKEN}` } });
  return serve(`/open-apis/bot/v2/hook/${TOKEN}`, { code: 0 }, ({ body, json }, within) => {
    const { timestamp, sign } = json;
    if (json.msg_type !== "text" || Buffer.byteLength(body) > 20_000 || typeof timestamp !== "string")
      return code(9499);
    if (sign !== feishuSign(SECRET, timestamp) || !near(timestamp * 1000, 60 * MINUTE)) return code(19021);
    return within(MINUTE).length >= 100 || within(1000).length >= 5 ? code(11232) : undefined;
  });
}

export function slackServer() {
  return serve(`/services/T0/B0/${TOKEN}`, "ok", ({ url, json }, within) => {
    if (!url.pathname.endsWith(TOKEN)) return { status: 404, body: "no_service" };
    if (!json.text || json.text.length > 4000) return { status: 400, body: "invalid_payload" };
    return within(1000).length >= 1 ? { status: 429, headers: { "retry-after": "1" }, body: "slow" } : undefined;
  });
}

export function webhookServer() {
  return serve(`/alerts/${TOKEN}`, "", ({ headers, body }) => {
    const { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signature } = headers;
    const signed = signature === webhookSign(WEBHOOK_SECRET, id, timestamp, body);
    return signed && near(timestamp * 1000, 5 * MINUTE) ? undefined : { status: 401, body: "" };
  });
}

export function smsServer() {
  const code = (Code, status = 200) => ({ status, body: { Code, Message: `refused ${SMS.accessKeyId}` } });
  return serve("/", { Code: "OK", BizId: "1^0" }, ({ url, headers, body }, within) => {
    const query = Object.fromEntries(url.searchParams);
    const signature = acs3Sign(SMS.accessKeySecret, url, headers, body);
    if (!headers.authorization.endsWith(`Signature=${signature}`)) return code("SignatureDoesNotMatch", 400);
    if (`${headers["x-acs-action"]} ${headers["x-acs-version"]}` !== "SendSms 2017-05-25") {
      return code("InvalidApi.NotFound", 404);
    }
    if (query.SignName !== SMS.signName) return code("isv.SMS_SIGN_ILLEGAL");
    if (query.TemplateCode !== SMS.templateCode) return code("isv.SMS_TEMPLATE_ILLEGAL");
    if (!/^\d+(,\d+)*$/.test(query.PhoneNumbers)) return code("isv.MOBILE_NUMBER_ILLEGAL");
    const values = Object.values(JSON.parse(query.TemplateParam));
    if (values.some((value) => typeof value !== "string" || value.length > 35)) return code("isv.PARAM_LENGTH_LIMIT");
    const today = within(24 * 60 * MINUTE).filter(
      (sent) => sent.url.searchParams.get("PhoneNumbers") === query.PhoneNumbers,
    );
    return today.length >= 50 ? code("isv.BUSINESS_LIMIT_CONTROL") : undefined;
  });
}

export const LOGIN = { user: "alerts", pass: "smtp-password-91c2" };

/** A real SMTP server, with STARTTLS on a self-signed certificate. Set `refusal` to refuse recipients with that code. */
export async function smtpServer(options = {}) {
  const service = { host: "127.0.0.1", port: 0, mails: [], logins: 0, refusal: undefined };
  const server = new SMTPServer({
    logger: false,
    disableReverseLookup: true,
    closeTimeout: 100,
    onAuth({ username, password }, _session, done) {
      service.logins++;
      if (username === LOGIN.user && password === LOGIN.pass) done(null, { user: username });
      else done(new Error(`wrong password ${password}`));
    },
    onRcptTo: (_address, _session, done) =>
      done(service.refusal && Object.assign(new Error(`refused ${LOGIN.pass}`), { responseCode: service.refusal })),
    async onData(stream, { envelope, secure }, done) {
      const recipients = envelope.rcptTo.map(({ address }) => address);
      service.mails.push({ ...(await simpleParser(stream)), recipients, secure });
      done();
    },
    ...options,
  });
  // A client that rejects the certificate hangs up, which the server reports as an error.
  server.on("error", () => {});
  await once(server.listen(0, service.host), "listening");
  onTestFinished(() => new Promise((resolve) => server.close(resolve)));
  service.port = server.server.address().port;
  return service;
}
