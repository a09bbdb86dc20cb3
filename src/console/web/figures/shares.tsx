import { createPicker, type Strategy } from "../../../selection/index.js";
import type { SourceLine, Wire } from "../../protocol.js";
import { NONE, percent, t } from "../text.js";

export const COLOURS = 8;

export interface Priced {
  name: string;
  unitPrice: string | null;
}

/** A provider has one colour everywhere, by its place among all providers. */
export function colourOf(providers: readonly { name: string }[], name: string | undefined): string {
  const index = providers.findIndex((provider) => provider.name === name);
  return index < 0 ? "--muted" : `--series-${index % COLOURS}`;
}

export const Dot = ({ colour }: { colour: string }) => <i class="dot" style={{ background: `var(${colour})` }} />;

export const Bar = ({ parts }: { parts: [colour: string, share: number][] }) => (
  <span class="bar" aria-hidden="true">
    {parts.map(([colour, share], index) => (
      <i key={index} style={{ width: `${100 * share}%`, background: `var(${colour})` }} />
    ))}
  </span>
);

/** What the weights give each provider, by the router's own rules; none if they are unreadable or all 0. */
export function sharesOf(
  weights: string,
  strategy: Strategy,
  providers: readonly Priced[],
  exclude?: (name: string) => boolean,
): Map<string, number> {
  const priced = providers.flatMap(({ name, unitPrice }) => (unitPrice === null ? [] : [[name, Number(unitPrice)]]));
  try {
    const picker = createPicker(weights, { strategy, prices: Object.fromEntries(priced), latenciesMs: {} });
    return new Map(Object.entries(picker.shares({ exclude })));
  } catch {
    return new Map();
  }
}

/** A source's configured shares, and each provider's part of its answers in the period. */
export function compareShares({ row, answers }: Wire<SourceLine>, providers: readonly Priced[]) {
  const configured = sharesOf(row.weights, row.strategy, providers);
  const answered = answers.reduce((sum, [, calls]) => sum + calls, 0);
  const actual = new Map(answers.map(([provider, calls]) => [provider, calls / answered]));
  return [...new Set([...configured.keys(), ...actual.keys()])].map((name) => ({
    name,
    colour: colourOf(providers, name),
    configured: configured.get(name) ?? 0,
    actual: answered > 0 ? (actual.get(name) ?? 0) : null,
  }));
}

const LISTED = 4;

export function Shares({ line, providers }: { line: Wire<SourceLine>; providers: readonly Priced[] }) {
  const shares = compareShares(line, providers);
  return (
    <div class="shares">
      <Bar parts={shares.map(({ colour, configured }) => [colour, configured])} />
      <Bar parts={shares.map(({ colour, actual }) => [colour, actual ?? 0])} />
      <ul>
        {shares.slice(0, LISTED).map(({ name, colour, configured, actual }) => (
          <li key={name}>
            <Dot colour={colour} />
            <bdi>{name}</bdi> {percent(configured, 0)} → <b>{actual === null ? NONE : percent(actual, 0)}</b>
          </li>
        ))}
        {shares.length > LISTED && <li>{t("others", shares.length - LISTED)}</li>}
      </ul>
    </div>
  );
}
