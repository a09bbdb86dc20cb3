import { createHmac, hash, randomUUID } from "node:crypto";
import { encodeFields, type Fields, FORM } from "./encode.js";
import type { HttpRequest } from "./message.js";

interface Acs3Credentials {
  accessKeyId: string;
  accessKeySecret: string;
  /** Only with temporary credentials. */
  securityToken?: string;
}

interface Acs3Call {
  endpoint: string;
  action: string;
  version: string;
  query?: Fields;
  form?: Fields;
}

const sorted = (fields: Fields) => Object.fromEntries(Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1)));

/** A request to an Alibaba Cloud RPC API, signed with ACS3-HMAC-SHA256. It is good for one send. */
export function signAcs3(
  { accessKeyId, accessKeySecret, securityToken }: Acs3Credentials,
  { endpoint, action, version, query, form }: Acs3Call,
  now = Date.now(),
  nonce: string = randomUUID(),
): Omit<HttpRequest, "signal"> & { headers: Record<string, string> } {
  const { origin, host, pathname } = new URL(endpoint);
  const search = query ? encodeFields(sorted(query)) : "";
  const body = form && encodeFields(form);
  const bodyHash = hash("sha256", body ?? "");

  // Set in the order of their names, as the signature needs them.
  const headers: Record<string, string> = form ? { "content-type": FORM, host } : { host };
  headers["x-acs-action"] = action;
  headers["x-acs-content-sha256"] = bodyHash;
  headers["x-acs-date"] = `${new Date(now).toISOString().slice(0, 19)}Z`;
  if (securityToken) headers["x-acs-security-token"] = securityToken;
  headers["x-acs-signature-nonce"] = nonce;
  headers["x-acs-version"] = version;

  const names = Object.keys(headers);
  const block = names.map((name) => `${name}:${headers[name]}\n`).join("");
  const list = names.join(";");
  const canonical = `POST\n${pathname}\n${search}\n${block}\n${list}\n${bodyHash}`;
  const signature = createHmac("sha256", accessKeySecret)
    .update(`ACS3-HMAC-SHA256\n${hash("sha256", canonical)}`)
    .digest("hex");
  headers.authorization = `ACS3-HMAC-SHA256 Credential=${accessKeyId},SignedHeaders=${list},Signature=${signature}`;
  headers.accept = "application/json";
  return { method: "POST", url: `${origin}${pathname}${search && `?${search}`}`, headers, body };
}
