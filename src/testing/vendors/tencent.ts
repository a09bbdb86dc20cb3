import { createHmac, hash, randomUUID } from "node:crypto";
import type { TencentOptions } from "../../index.js";
import { personOf, type Reply, type WireRequest } from "../protocol.js";
import { type LocalVendor, type LocalVendorOptions, startVendor } from "../vendor.js";

const secretId = "example-tencent-id";
const secretKey = "example-tencent-secret";
const AUTHORIZATION =
  /^TC3-HMAC-SHA256 Credential=([^/]+)\/[\d-]+\/(\w+)\/tc3_request, SignedHeaders=([\w;-]+), Signature=(\w+)$/;

const ID_CARD = { match: "0", mismatch: "-1", not_found: "-5", busy: "-4", unknown: "-99" };
const PHONE = { match: "0", mismatch: "-4", not_found: "-9", busy: "-11", unknown: "-99" };
const ERRORS = {
  throttled: "RequestLimitExceeded",
  dry: "UnauthorizedOperation.Arrears",
  unauthorized: "AuthFailure.SecretIdNotFound",
};

const reply = (fields: object): Reply => ({ body: { Response: { ...fields, RequestId: randomUUID() } } });
const error = (Code: string) => reply({ Error: { Code, Message: Code } });
const result = (name: keyof typeof PHONE, mobile?: string) =>
  reply({ Result: (mobile ? PHONE : ID_CARD)[name], Description: name });

/** Works from the wire alone and shares nothing with the adapter's signer, so that it can catch its mistakes. */
function signatureFault({ method, path, query, headers, text }: WireRequest): string | undefined {
  const [, id, service = "", signed = "", signature] = AUTHORIZATION.exec(headers.authorization ?? "") ?? [];
  if (!id) return "AuthFailure.InvalidAuthorization";
  if (id !== secretId) return "AuthFailure.SecretIdNotFound";
  const timestamp = Number(headers["x-tc-timestamp"]);
  if (!(Math.abs(Date.now() / 1000 - timestamp) <= 300)) return "AuthFailure.SignatureExpire";

  const value = (name: string) => (name === "host" ? headers.host?.replace(/:\d+$/, "") : headers[name]);
  const block = signed.split(";").map((name) => `${name}:${value(name)}\n`);
  const canonical = [method, path, query, block.join(""), signed, hash("sha256", text)].join("\n");
  const scope = [new Date(timestamp * 1000).toISOString().slice(0, 10), service, "tc3_request"];
  const toSign = ["TC3-HMAC-SHA256", timestamp, scope.join("/"), hash("sha256", canonical)].join("\n");
  let key = Buffer.from(`TC3${secretKey}`);
  for (const part of [...scope, toSign]) key = createHmac("sha256", key).update(part).digest();
  return key.toString("hex") === signature ? undefined : "AuthFailure.SignatureFailure";
}

/** A local Tencent Cloud FaceID, for `tencentIdentity(vendor.options)`. */
export function startTencent(options?: LocalVendorOptions): Promise<LocalVendor<TencentOptions>> {
  return startVendor<TencentOptions>(
    {
      options: (endpoint) => ({ secretId, secretKey, endpoint }),
      secrets: [secretKey, secretId],
      read(request) {
        const fault = signatureFault(request);
        if (fault) return error(fault);
        if (request.headers["x-tc-version"] !== "2018-03-01") return error("NoSuchVersion");
        const { Name, IdCard, Phone } = request.fields;
        const action = request.headers["x-tc-action"];
        if (action !== "IdCardVerification" && action !== "PhoneVerification") return error("InvalidAction");
        if (action === "IdCardVerification" && Phone) return error("UnknownParameter");
        if (action === "PhoneVerification" && !Phone) return error("MissingParameter");
        return personOf(Name, IdCard, Phone) ?? error("MissingParameter");
      },
      verdict: (outcome, { mobile }) => result(outcome, mobile),
      trouble: (name, { mobile }) =>
        name === "busy" || name === "unknown" ? result(name, mobile) : error(ERRORS[name]),
    },
    options,
  );
}
