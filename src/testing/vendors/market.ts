import { randomUUID } from "node:crypto";
import type { AlibabaMarketOptions, Elements } from "../../index.js";
import { personOf, type Reply } from "../protocol.js";
import { type LocalVendor, type LocalVendorOptions, startVendor } from "../vendor.js";

const appCode = "example-market-appcode";
const VERDICTS = { match: "1", mismatch: "2", not_found: "3", unusable_card: "4" };

const gateway = (status: number, code: string, message: string): Reply => ({
  status,
  headers: { "x-ca-request-id": randomUUID(), "x-ca-error-code": code, "x-ca-error-message": message },
});
const seller = (code: string, result?: object): Reply => ({
  headers: { "x-ca-request-id": randomUUID() },
  body: { code, message: code === "0" ? "成功" : "失败", result },
});

const TROUBLES = {
  busy: () => seller("501"),
  unknown: () => seller("0", { res: "9" }),
  throttled: () => gateway(429, "T429ID", "Throttled by USER Flow Control"),
  dry: () => gateway(403, "B403MQ", "Api Market Subscription quota exhausted"),
  unauthorized: () => gateway(401, "A401AC", "Invalid AppCode"),
};

/**
 * A local Alibaba Cloud Market gateway with a typical two-element product behind it, for
 * `alibabaMarket(vendor.options)`. The product also checks `mobile` and `bankcard` if they are sent.
 */
export function startAlibabaMarket(options?: LocalVendorOptions): Promise<LocalVendor<AlibabaMarketOptions>> {
  return startVendor<AlibabaMarketOptions, Elements>(
    {
      options: (endpoint) => ({
        appCode,
        endpoint,
        path: "/check",
        fields: { name: "name", idNumber: "idcard" },
        success: { field: "code", value: "0" },
        verdict: { field: "result.res", match: "1", mismatch: "2", notFound: "3", unusableCard: "4" },
      }),
      secrets: [appCode],
      read({ path, headers, fields }) {
        if (path !== "/check") return gateway(404, "I404NF", "API not found");
        if (!headers.authorization) return gateway(400, "A400MA", "Need authorization");
        if (headers.authorization !== `APPCODE ${appCode}`) return TROUBLES.unauthorized();
        const { name, idcard, mobile, bankcard } = fields;
        return (
          personOf({ name, idNumber: idcard, mobile, cardNumber: bankcard }) ??
          gateway(400, "I400MP", "Missing parameter")
        );
      },
      verdict: (outcome, { name, idNumber }) => seller("0", { res: VERDICTS[outcome], name, idcard: idNumber }),
      trouble: (name) => TROUBLES[name](),
    },
    options,
  );
}
