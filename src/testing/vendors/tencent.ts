import { createHmac, hash, randomUUID } from "node:crypto";
import type { Elements, Product, TencentOptions } from "../../index.js";
import { fits, personOf, type Reply, type WireRequest } from "../protocol.js";
import { type LocalVendor, type LocalVendorOptions, startVendor } from "../vendor.js";

const secretId = "example-tencent-id";
const secretKey = "example-tencent-secret";
const AUTHORIZATION =
  /^TC3-HMAC-SHA256 Credential=([^/]+)\/[\d-]+\/(\w+)\/tc3_request, SignedHeaders=([\w;-]+), Signature=(\w+)$/;

/** Each product's action, and its results for a match, a mismatch, no record, being busy and a lost card. */
const ACTIONS: [Product, action: string, results: string[]][] = [
  ["id_2", "IdCardVerification", ["0", "-1", "-5", "-4"]],
  ["mobile_2", "CheckPhoneAndName", ["0", "1", "-1", "-3"]],
  ["mobile_3", "PhoneVerification", ["0", "-4", "-9", "-11"]],
  ["card_2", "BankCard2EVerification", ["0", "-4", "-7", "-16", "-11"]],
  ["card_3", "BankCardVerification", ["0", "-5", "-8", "-17", "-12"]],
  ["card_4", "BankCard4EVerification", ["0", "-6", "-9", "-18", "-13"]],
];
const RESULT_NAMES = ["match", "mismatch", "not_found", "busy", "unusable_card"];
const ERRORS = {
  throttled: "RequestLimitExceeded",
  dry: "UnauthorizedOperation.Arrears",
  unauthorized: "AuthFailure.SecretIdNotFound",
};

const reply = (fields: object): Reply => ({ body: { Response: { ...fields, RequestId: randomUUID() } } });
const error = (Code: string) => reply({ Error: { Code, Message: Code } });

function result(name: string, person: Elements): Reply {
  const [, , results] = ACTIONS.find(([product]) => fits(person, product)) ?? [];
  return reply({ Result: results?.[RESULT_NAMES.indexOf(name)] ?? "-99", Description: name });
}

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
  return startVendor<TencentOptions, Elements>(
    {
      options: (endpoint) => ({ secretId, secretKey, endpoint }),
      secrets: [secretKey, secretId],
      read(request) {
        const fault = signatureFault(request);
        if (fault) return error(fault);
        if (request.headers["x-tc-version"] !== "2018-03-01") return error("NoSuchVersion");
        const [product] = ACTIONS.find(([, action]) => action === request.headers["x-tc-action"]) ?? [];
        if (!product) return error("InvalidAction");
        const {
          Name,
          IdCard,
          BankCard,
          [product === "mobile_2" ? "Mobile" : "Phone"]: mobile,
          ...others
        } = request.fields;
        if (Object.keys(others).length > 0) return error("UnknownParameter");
        const person = personOf({ name: Name, idNumber: IdCard, mobile, cardNumber: BankCard });
        return person && fits(person, product) ? person : error("MissingParameter");
      },
      verdict: result,
      trouble: (name, person) => (name === "busy" || name === "unknown" ? result(name, person) : error(ERRORS[name])),
    },
    options,
  );
}
