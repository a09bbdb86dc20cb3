import type { AgreementRow } from "../../../index.js";
import { Card, RowLink } from "../parts/layout.js";
import { Table } from "../parts/table.js";
import { number, percent, t } from "../text.js";

/** It is left out where there have been no shadows or second opinions. */
export const AgreementCard = ({ rows }: { rows: AgreementRow[] }) =>
  rows.length === 0 ? null : (
    <Card title={t("agreement")} note={t("agreementHelp")}>
      <Table
        items={rows}
        keyOf={({ provider, other, product }) => `${provider}:${other}:${product}`}
        columns={[
          {
            title: t("answeredFirst"),
            kind: "lead",
            cell: ({ provider }) => <RowLink scope="provider" name={provider} />,
          },
          { title: t("comparedWith"), cell: ({ other }) => <RowLink scope="provider" name={other} /> },
          { title: t("product"), cell: ({ product }) => product },
          { title: t("same"), kind: "figure", cell: ({ same }) => number(same) },
          { title: t("different"), kind: "figure", cell: ({ different }) => number(different) },
          { title: t("agreed"), kind: "figure", cell: ({ same, different }) => percent(same / (same + different)) },
        ]}
      />
    </Card>
  );
