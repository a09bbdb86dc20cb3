import { Card } from "../parts/layout.js";
import { t } from "../text.js";
import { AlertList } from "./alerts.js";
import { HistoryList } from "./history.js";

/** One row's history and alerts. */
export const RowLogs = (row: { scope: "source" | "provider"; name: string }) => (
  <>
    <Card title={t("history")}>
      <HistoryList {...row} />
    </Card>
    <Card title={t("alerts")}>
      <AlertList filters={row} />
    </Card>
  </>
);
