import { ALERT_TONES, AlertList } from "../cards/alerts.js";
import { chosenTimes, DateFilters, SelectFilter, TypedFilter } from "../parts/filters.js";
import { Card, Heading } from "../parts/layout.js";
import { route } from "../route.js";
import { named, t } from "../text.js";

export function AlertsPage() {
  const { type, scope, name, product } = route().params;
  const options = (all: string, values: string[]): [string, string][] => [
    ["", all],
    ...values.map((value): [string, string] => [value, named(value)]),
  ];
  return (
    <>
      <Heading title={t("alerts")} />
      <Card>
        <div class="filters">
          <SelectFilter
            param="type"
            label={t("alertType")}
            options={options(t("allTypes"), Object.keys(ALERT_TONES))}
          />
          <SelectFilter
            param="scope"
            label={t("about")}
            options={options(t("allRows"), ["source", "provider", "store"])}
          />
          <TypedFilter param="name" label={t("exactName")} />
          <TypedFilter param="product" label={t("product")} />
          <DateFilters />
        </div>
        <AlertList filters={{ type, scope, name, product, ...chosenTimes() }} />
      </Card>
    </>
  );
}
