import { createHmac, hash, randomUUID } from "node:crypto";
import type { AlibabaOptions, Elements, Product } from "../../index.js";
import { fits, personOf, type Reply, type WireRequest } from "../protocol.js";
import { type LocalVendor, type LocalVendorOptions, startVendor } from "../vendor.js";

const accessKeyId = "example-alibaba-id";
const accessKeySecret = "example-alibaba-secret";
const AUTHORIZATION = /^ACS3-HMAC-SHA256 Credential=([^,]+),SignedHeaders=([\w;-]+),Signature=(\w+)$/;
const MAX_NONCES = 100_000;

const PRODUCTS = new Map<unknown, Product>([
  ["Id2MetaVerify", "id_2"],
  ["Mobile2MetaVerify", "mobile_2"],
  ["Mobile3MetaSimpleVerify", "mobile_3"],
  ["VERIFY_BANK_CARD BANK_CARD_2_META", "card_2"],
  ["VERIFY_BANK_CARD BANK_CARD_3_META", "card_3"],
  ["VERIFY_BANK_CARD BANK_CARD_4_META", "card_4"],
]);
/** For a person, and for a card. */
const VERDICTS = {
  match: [{ BizCode: "1" }, { BizCode: "1", SubCode: "101" }],
  mismatch: [{ BizCode: "2" }, { BizCode: "2", SubCode: "201" }],
  not_found: [{ BizCode: "3" }, { BizCode: "2", SubCode: "206" }],
  unusable_card: [undefined, { BizCode: "2", SubCode: "210" }],
};
const CODES = { busy: "402", dry: "412", unauthorized: "411", unknown: "499" };

const reply = (Code: string, status = 200, ResultObject?: object): Reply => ({
  status,
  body: { RequestId: randomUUID().toUpperCase(), Code, Message: Code === "200" ? "success" : Code, ResultObject },
});

/** Works from the wire alone and shares nothing with the adapter's signer, so that it can catch its mistakes. */
function signatureFault({ method, path, query, headers, text }: WireRequest): Reply | undefined {
  const [, id, signed, signature] = AUTHORIZATION.exec(headers.authorization ?? "") ?? [];
  const names = Object.keys(headers).filter((name) => /^(host$|content-type$|x-acs-)/.test(name));
  if (signed !== names.sort().join(";")) return reply("IncompleteSignature", 400);
  if (id !== accessKeyId) return reply("InvalidAccessKeyId.NotFound", 404);
  const date = String(headers["x-acs-date"]);
  if (!/^[\d-]{10}T[\d:]{8}Z$/.test(date)) return reply("InvalidTimeStamp.Format", 400);
  if (Math.abs(Date.now() - Date.parse(date)) > 900_000) return reply("InvalidTimeStamp.Expired", 400);

  const block = names.map((name) => `${name}:${headers[name]}\n`).join("");
  const search = String(new URLSearchParams([...query].sort(([a], [b]) => (a < b ? -1 : 1))));
  const rfc3986 = search.replaceAll("+", "%20").replaceAll("*", "%2A").replaceAll("%7E", "~");
  const canonical = [method, path, rfc3986, block, signed, hash("sha256", text)].join("\n");
  const expected = createHmac("sha256", accessKeySecret).update(`ACS3-HMAC-SHA256\n${hash("sha256", canonical)}`);
  return expected.digest("hex") === signature ? undefined : reply("SignatureDoesNotMatch", 400);
}

/** A local Alibaba Cloud Cloudauth, for `alibabaIdentity(vendor.options)`. */
export function startAlibaba(options?: LocalVendorOptions): Promise<LocalVendor<AlibabaOptions>> {
  const nonces = new Set<unknown>();
  return startVendor<AlibabaOptions, Elements>(
    {
      options: (endpoint) => ({ accessKeyId, accessKeySecret, endpoint }),
      secrets: [accessKeySecret, accessKeyId],
      read(request) {
        const fault = signatureFault(request);
        if (fault) return fault;
        const { "x-acs-signature-nonce": nonce, "x-acs-action": action, "x-acs-version": version } = request.headers;
        if (nonces.has(nonce)) return reply("SignatureNonceUsed", 400);
        if (nonces.size === MAX_NONCES) nonces.clear();
        nonces.add(nonce);

        // The card action reads the query alone.
        const isCard = action === "BankMetaVerify";
        const fields = isCard ? Object.fromEntries(request.query) : request.fields;
        const product = PRODUCTS.get(isCard ? `${fields.VerifyMode} ${fields.ProductType}` : action);
        if (version !== "2019-03-07" || !(product || isCard)) return reply("InvalidApi.NotFound", 404);
        const { UserName, IdentifyNum, Mobile, BankCard, ParamType } = fields;
        const person = personOf({ name: UserName, idNumber: IdentifyNum, mobile: Mobile, cardNumber: BankCard });
        return ParamType === "normal" && person && product && fits(person, product) ? person : reply("400");
      },
      verdict: (outcome, { cardNumber }) => reply("200", 200, VERDICTS[outcome][cardNumber ? 1 : 0]),
      trouble: (name) => (name === "throttled" ? reply("Throttling.User", 400) : reply(CODES[name])),
    },
    options,
  );
}
