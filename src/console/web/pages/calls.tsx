import { useState } from "preact/hooks";
import type { Attempt, CallRecord } from "../../../index.js";
import type { Wire } from "../../protocol.js";
import { chosenTimes, DateFilters, SelectFilter, TypedFilter } from "../parts/filters.js";
import { Badge, Card, Heading, RowLink } from "../parts/layout.js";
import { Log } from "../parts/table.js";
import { type Params, route } from "../route.js";
import { reload } from "../state.js";
import { duration, facts, moment, named, t } from "../text.js";
import { namesOf } from "../words/index.js";

const AttemptLine = ({ attempt: { provider, result, billed, durationMs, reference } }: { attempt: Attempt }) => (
  <li>
    <RowLink scope="provider" name={provider} />{" "}
    <span class={result === "ok" || result === "cancelled" ? "" : "error"}>{named(result, "attempt")}</span>{" "}
    <small>{facts(duration(durationMs), t(`billed ${billed}`), reference)}</small>
  </li>
);

function Ending({ call: { result, outcome, cached } }: { call: Wire<CallRecord> }) {
  const tone = result !== "ok" ? "bad" : outcome === null || outcome === "match" ? "good" : "warn";
  return (
    <>
      <Badge tone={tone}>{outcome ? named(outcome, "outcome") : named(result, "result")}</Badge>{" "}
      {cached && <Badge>{t("cached")}</Badge>}
      {result !== "ok" && <small class="line">{result}</small>}
    </>
  );
}

/** What is typed here may be personal data, so it is kept out of the address, the browser's history and its autofill. */
function LookUp({ onSearch }: { onSearch(search: Params): void }) {
  function submit(event: Event) {
    event.preventDefault();
    const typed = (id: string) => (document.getElementById(id) as HTMLInputElement).value.trim() || undefined;
    onSearch({ requestId: typed("requestId")?.normalize("NFKC"), subject: typed("subject") });
    reload();
  }
  return (
    <form class="look-up" onSubmit={submit}>
      {(["requestId", "subject"] as const).map((id) => (
        <div key={id} class="field">
          <label for={id}>{t(id)}</label>
          <input id={id} type="search" autocomplete="off" autocapitalize="off" spellcheck={false} />
        </div>
      ))}
      <button type="submit" class="primary">
        {t("find")}
      </button>
    </form>
  );
}

export function CallsPage() {
  const [search, setSearch] = useState<Params>({});
  const { source, provider, product, result, outcome } = route().params;
  const options = (kind: "result" | "outcome"): [string, string][] => [
    ["", t(`any ${kind}`)],
    ...namesOf(kind).map((name): [string, string] => [name, named(name, kind)]),
  ];
  return (
    <>
      <Heading title={t("calls")} />
      <Card>
        <LookUp onSearch={setSearch} />
        <div class="filters">
          <TypedFilter param="source" label={t("source")} whenDone />
          <TypedFilter param="provider" label={t("provider")} whenDone />
          <TypedFilter param="product" label={t("product")} whenDone />
          <SelectFilter param="result" label={t("result")} options={options("result")} />
          <SelectFilter param="outcome" label={t("outcome")} options={options("outcome")} />
          <DateFilters />
        </div>
        <Log<CallRecord>
          path="calls"
          params={{ source, provider, product, result, outcome, ...chosenTimes() }}
          // A rare result may take a walk through all records, which is not for a timer to start.
          options={{ search, everyMs: null }}
          keyOf={({ requestId }) => requestId}
          older={(items) => ({ before: items.at(-1)?.requestId })}
          empty={t("noCallFound")}
          columns={[
            {
              title: t("when"),
              kind: "lead",
              cell: ({ at, requestId }) => (
                <>
                  <time>{moment(at)}</time>
                  <small class="line id">{requestId}</small>
                </>
              ),
            },
            {
              title: t("source"),
              cell: ({ source, product }) => (
                <>
                  <RowLink scope="source" name={source} />
                  <small class="line">{product}</small>
                </>
              ),
            },
            { title: t("outcome"), cell: (call) => <Ending call={call} /> },
            {
              title: t("attemptList"),
              kind: "wide",
              cell: ({ attempts }) =>
                attempts.length === 0 ? (
                  <small>{t("noAttempts")}</small>
                ) : (
                  <ul>
                    {attempts.map((attempt, index) => (
                      <AttemptLine key={index} attempt={attempt} />
                    ))}
                  </ul>
                ),
            },
            { title: t("took"), kind: "figure", cell: ({ durationMs }) => duration(durationMs) },
          ]}
        />
      </Card>
    </>
  );
}
