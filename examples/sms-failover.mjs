// Login codes by SMS over Tencent Cloud and Alibaba Cloud, in the same database as a verifier.
// A message that may have gone out is never sent again. Both clouds are played by local servers.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { alibabaApi, createRouter, createVerifier, ProviderError, tencentApi, tencentIdentity } from "verimux";
import { startTencent } from "verimux/testing";
import { z } from "zod";

// 1. The adapters: the only part that a real application needs, with its own keys and templates.
const tencentSms = (access) =>
  tencentApi({
    ...access,
    service: "sms",
    version: "2021-01-11",
    action: "SendSms",
    region: "ap-guangzhou",
    failures: { "FailedOperation.InsufficientBalanceInSmsPackage": "out_of_credit" },
    request: ({ to, code }) => ({
      json: {
        PhoneNumberSet: [`+86${to}`],
        SmsSdkAppId: "1400000000",
        SignName: "示例",
        TemplateId: "1000",
        TemplateParamSet: [code],
      },
    }),
    response({ body }) {
      // Each number has a status of its own, which can be a failure inside a request that succeeded.
      const [{ Code, SerialNo }] = body.Response.SendStatusSet;
      if (Code === "Ok") return { reference: SerialNo };
      throw new ProviderError(Code.startsWith("LimitExceeded.PhoneNumber") ? "unsupported" : "unavailable", {
        code: Code,
      });
    },
  });

const alibabaSms = (access) =>
  alibabaApi({
    endpoint: "https://dysmsapi.aliyuncs.com",
    ...access,
    version: "2017-05-25",
    action: "SendSms",
    failures: { "isv.AMOUNT_NOT_ENOUGH": "out_of_credit", "isv.BUSINESS_LIMIT_CONTROL": "unsupported" },
    request: ({ to, code }) => ({
      query: { PhoneNumbers: to, SignName: "示例", TemplateCode: "SMS_1000", TemplateParam: JSON.stringify({ code }) },
    }),
    response({ body }) {
      if (body.Code === "OK") return { reference: body.BizId };
      throw new ProviderError("unavailable", { code: body.Code });
    },
  });

// 2. The local clouds. Tencent can refuse a message, or send it and never answer.
const sent = [];
let mode;

async function startCloud(answer) {
  const server = createServer(async (request, response) => {
    const reply = answer(new URL(request.url, "http://localhost").searchParams, await text(request));
    if (reply) response.end(JSON.stringify(reply));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

const tencentUrl = await startCloud((_query, body) => {
  const status = (Code) => ({
    Response: { SendStatusSet: [{ Code, SerialNo: randomUUID() }], RequestId: randomUUID() },
  });
  if (mode === "refuses") return status("LimitExceeded.PhoneNumberDailyLimit");
  sent.push(...JSON.parse(body).PhoneNumberSet);
  return mode === "hangs" ? undefined : status("Ok");
});
const alibabaUrl = await startCloud((query) => {
  sent.push(query.get("PhoneNumbers"));
  return { Code: "OK", BizId: "900619746936498440^0", RequestId: randomUUID() };
});
const faceId = await startTencent();

// 3. In use. The provider `tencent` is one account, with one row, for both products.
const folder = await mkdtemp(join(tmpdir(), "verimux-example-"));
const database = `file:${join(folder, "verimux.db")}`;
const verifier = await createVerifier({ database, providers: { tencent: tencentIdentity(faceId.options) } });
// `idempotent` is left out, since sending twice is not the same as sending once.
const sms = await createRouter({
  database,
  product: "sms",
  input: z.strictObject({ to: z.string().regex(/^1\d{10}$/), code: z.string().regex(/^\d{6}$/) }),
  providers: {
    tencent: tencentSms({ ...faceId.options, endpoint: tencentUrl }),
    alibaba: alibabaSms({ accessKeyId: "example-id", accessKeySecret: "example-secret", endpoint: alibabaUrl }),
  },
});

try {
  await verifier.sources.set("signup", { weights: "tencent:1" });
  await sms.sources.set("login-codes", { weights: "tencent:1", backup: "alibaba:1", dailyLimit: 5000 });
  await sms.offers.set("tencent", "sms", { unitPrice: "0.045", timeoutMs: 1500 });

  const to = "13800000000";
  const { outcome } = await verifier.verify({ source: "signup", product: "mobile_2", name: "张三", mobile: to });
  console.log(`The name and the mobile: ${outcome}`);

  for (mode of ["answers", "refuses", "hangs"]) {
    sent.length = 0;
    const { provider, code, attempts } = await sms.call("login-codes", { to, code: "123456" }).catch((error) => error);
    const tried = attempts.map((attempt) => `${attempt.provider} ${attempt.result}`).join(", ");
    console.log(`Tencent ${mode}: ${code ?? `sent by ${provider}`} (${tried}); messages out: ${sent.length}`);
  }
} finally {
  await Promise.all([sms.close(), verifier.close(), faceId.close()]);
  await rm(folder, { recursive: true, force: true });
}
