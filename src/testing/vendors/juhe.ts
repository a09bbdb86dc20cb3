import { randomInt } from "node:crypto";
import type { JuheOptions } from "../../index.js";
import type { Reply } from "../protocol.js";
import { type LocalVendor, type LocalVendorOptions, startVendor } from "../vendor.js";

const key = "example-juhe-key";
const CODES = { busy: 210302, throttled: 10011, dry: 10012, unauthorized: 10001, unknown: 219999 };

const reply = (code: number, result: object | null = null): Reply => ({
  body: { error_code: code, reason: code === 0 ? "成功" : "失败", result },
});

/** A local Juhe, for `juheIdentity(vendor.options)`. */
export function startJuhe(options?: LocalVendorOptions): Promise<LocalVendor<JuheOptions>> {
  return startVendor<JuheOptions>(
    {
      options: (endpoint) => ({ key, endpoint }),
      secrets: [key],
      read({ path, fields }) {
        if (path !== "/idcard/query") return { status: 404 };
        if (fields.key !== key) return reply(CODES.unauthorized);
        return fields.realname && fields.idcard ? { name: fields.realname, idNumber: fields.idcard } : reply(210304);
      },
      verdict(outcome, { name, idNumber }) {
        if (outcome === "not_found") return reply(210301);
        const res = outcome === "match" ? 1 : 2;
        return reply(0, { realname: name, idcard: idNumber, res, orderid: `J103${randomInt(2 ** 47)}` });
      },
      trouble: (name) => reply(CODES[name]),
    },
    options,
  );
}
