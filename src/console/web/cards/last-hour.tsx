import type { LastHour } from "../../protocol.js";
import { failedCalls } from "../figures/measures.js";
import type { Fetched } from "../load.js";
import { Await } from "../parts/layout.js";
import { link, type Params } from "../route.js";
import { clockTime, named, number, percent, t } from "../text.js";

const largestFirst = (counts: Record<string, number>) =>
  Object.entries(counts)
    .filter(([name]) => name !== "ok")
    .sort(([, a], [, b]) => b - a);

/** The list starts on the day of `from`, so that a rare result takes no walk through all records. */
const callsLink = (from: string, filters: Params) =>
  link("calls", { ...filters, from: new Date(from).toLocaleDateString("sv") });

/** Each count leads to its calls. */
const Counts = ({
  counts,
  kind,
  from,
}: {
  counts: Record<string, number>;
  kind: "result" | "outcome";
  from: string;
}) => (
  <ul class="counts">
    {largestFirst(counts).map(([name, count]) => (
      <li key={name}>
        <a href={callsLink(from, { [kind]: name })}>
          {named(name, kind)} <b>{number(count)}</b>
        </a>
      </li>
    ))}
  </ul>
);

export const LastHourPanel = ({ loaded }: { loaded: Fetched<LastHour> }) => (
  <section class="recent" aria-label={t("lastHour")}>
    <h3>
      {t("lastHour")} {loaded.data && <small>{t("countedFrom", clockTime(loaded.data.from))}</small>}
    </h3>
    <Await loaded={loaded}>
      {({ from, totals, failing }) =>
        totals ? (
          <>
            <div class="halves">
              <div>
                <strong>{number(totals.calls)}</strong> {t("callsMade")}
                <Counts counts={totals.outcomes} kind="outcome" from={from} />
              </div>
              <div>
                <strong class={failedCalls(totals) > 0 ? "error" : ""}>{number(failedCalls(totals))}</strong>{" "}
                {t("callsFailed", percent(failedCalls(totals) / totals.calls))}
                <Counts counts={totals.results} kind="result" from={from} />
              </div>
            </div>
            <ul class="counts">
              {failing.map((row) => (
                <li key={row.source}>
                  <a href={callsLink(from, { source: row.source, result: largestFirst(row.results)[0]?.[0] })}>
                    <bdi>{row.source}</bdi> <span>{t("failedOf", failedCalls(row), row.calls)}</span>
                  </a>
                </li>
              ))}
            </ul>
          </>
        ) : (
          <small>{t("noRecentCalls")}</small>
        )
      }
    </Await>
  </section>
);
