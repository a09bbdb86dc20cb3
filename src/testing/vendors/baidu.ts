import { randomInt } from "node:crypto";
import type { BaiduOptions } from "../../index.js";
import type { Reply } from "../protocol.js";
import { type LocalVendor, type LocalVendorOptions, startVendor } from "../vendor.js";

const apiKey = "example-baidu-key";
const secretKey = "example-baidu-secret";
const TOKEN_PREFIX = "24.example-baidu-token";

const VERDICTS = { match: 0, mismatch: 222351, not_found: 222354 };
const CODES = { busy: 222361, throttled: 18, dry: 19, unauthorized: 6, unknown: 229999 };

const reply = (code: number): Reply => ({
  body: { error_code: code, error_msg: code === 0 ? "SUCCESS" : "failed", log_id: randomInt(2 ** 47), result: null },
});

/** A local vendor that also runs Baidu's token service. */
export interface LocalBaidu extends LocalVendor<BaiduOptions> {
  /** How many access tokens it has given out. */
  tokensIssued: number;
  /** Makes every token given so far expire. */
  expireTokens(): void;
}

/** A local Baidu AI with its token service, for `baiduIdentity(vendor.options)`. */
export async function startBaidu(options?: LocalVendorOptions): Promise<LocalBaidu> {
  const valid = new Set<string | null>();
  const server = await startVendor<BaiduOptions>(
    {
      options: (endpoint) => ({ apiKey, secretKey, endpoint }),
      secrets: [secretKey, apiKey, TOKEN_PREFIX],
      aside({ path, fields }) {
        if (path !== "/oauth/2.0/token") return undefined;
        if (fields.grant_type !== "client_credentials")
          return { status: 400, body: { error: "unsupported_grant_type" } };
        if (fields.client_id !== apiKey || fields.client_secret !== secretKey) {
          return { status: 401, body: { error: "invalid_client" } };
        }
        const token = `${TOKEN_PREFIX}.${++vendor.tokensIssued}`;
        valid.add(token);
        return { body: { access_token: token, expires_in: 2_592_000 } };
      },
      read({ path, query, fields }) {
        if (path !== "/rest/2.0/face/v3/person/idmatch") return { status: 404 };
        const token = query.get("access_token");
        if (!valid.has(token)) return reply(token?.startsWith(TOKEN_PREFIX) ? 111 : 110);
        return fields.name && fields.id_card_number
          ? { name: fields.name, idNumber: fields.id_card_number }
          : reply(222022);
      },
      verdict: (outcome) => reply(VERDICTS[outcome]),
      trouble: (name) => reply(CODES[name]),
    },
    options,
  );
  const vendor: LocalBaidu = Object.assign(server, { tokensIssued: 0, expireTokens: () => valid.clear() });
  return vendor;
}
