import type { RowScope } from "../../../index.js";
import { act } from "../api.js";
import type { AnyLine } from "../figures/lines.js";
import { quantity } from "../figures/meter.js";
import { WriteButton } from "../parts/controls.js";
import { Card } from "../parts/layout.js";
import { Table } from "../parts/table.js";
import { t } from "../text.js";

const PERIODS = ["day", "month", "total", "budget"] as const;

/** The units that processes have taken ahead. It is left out where there are none. */
export function AllowancesCard({ lines }: { lines: [RowScope, AnyLine][] }) {
  const items = lines.flatMap(([scope, { row, usage }]) =>
    PERIODS.flatMap((period) => {
      const use = usage[period];
      return use && Number(use.held) + Number(use.stranded) > 0 ? [{ scope, name: row.name, period, ...use }] : [];
    }),
  );
  if (items.length === 0) return null;
  const release = (scope: RowScope, name: string) =>
    confirm(t("confirmRelease", name)) && act("release", { scope, name }, t("released", name));
  return (
    <Card title={t("allowances")} note={t("allowancesHelp")}>
      <Table
        items={items}
        keyOf={({ name, period }) => `${name}/${period}`}
        columns={[
          {
            title: t("limit"),
            kind: "lead",
            cell: ({ name, period }) => (
              <>
                <b>{name}</b> {t(period)}
              </>
            ),
          },
          { title: t("used"), kind: "figure", cell: ({ used }) => quantity(used) },
          { title: t("held"), kind: "figure", cell: ({ held }) => quantity(held) },
          { title: t("stranded"), kind: "figure", cell: ({ stranded }) => quantity(stranded) },
          {
            title: t("releaseUnits"),
            kind: "actions",
            // One press frees all of a row's periods.
            cell: (item) =>
              item === items.find(({ name, stranded }) => name === item.name && Number(stranded) > 0) && (
                <WriteButton onClick={() => release(item.scope, item.name)}>{t("releaseUnits")}</WriteButton>
              ),
          },
        ]}
      />
    </Card>
  );
}
