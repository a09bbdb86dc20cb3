import { HistoryList } from "../cards/history.js";
import { Card, Heading } from "../parts/layout.js";
import { t } from "../text.js";

export const HistoryPage = () => (
  <>
    <Heading title={t("history")} />
    <Card>
      <HistoryList />
    </Card>
  </>
);
