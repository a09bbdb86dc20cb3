import { wordIssue } from "../../../fields/index.js";
import type { VerimuxError } from "../../../index.js";
import { parseWeights, type Strategy } from "../../../selection/index.js";
import { Bar, colourOf, Dot, type Priced, sharesOf } from "../figures/shares.js";
import { Button } from "../parts/controls.js";
import { Badge } from "../parts/layout.js";
import { state } from "../state.js";
import { percent, t } from "../text.js";
import type { FormValues } from "./values.js";

type PreviewProvider = Priced & { open: boolean };

const OFFERED = 12;

function readWeights(text = "") {
  try {
    return { weights: text.trim() ? parseWeights(text) : [] };
  } catch (error) {
    const issue = (error as VerimuxError).issues?.[0];
    return { weights: [], mistake: issue ? wordIssue(issue, state.language) : String(error) };
  }
}

/** Each named provider's share of the calls. Closed ones get none, and the backup serves when no other can. */
function plan(draft: FormValues, providers: PreviewProvider[]) {
  const rows = new Map(providers.map((row) => [row.name, row]));
  const [primary, backup] = [draft.weights, draft.backup].map((weights = "") =>
    sharesOf(weights, draft.strategy as Strategy, providers, (name) => !rows.get(name)?.open),
  );
  const serving = [...(primary?.values() ?? [])].some((share) => share > 0) ? "weights" : "backup";
  return (["weights", "backup"] as const).flatMap((tier) =>
    readWeights(draft[tier]).weights.map(({ name }) => ({
      key: `${tier}/${name}`,
      name,
      tier,
      row: rows.get(name),
      share: (tier === serving && (tier === "weights" ? primary : backup)?.get(name)) || 0,
    })),
  );
}

interface PreviewProps {
  draft: FormValues;
  /** The row as it is stored; null for a new one. */
  stored: FormValues | null;
  providers: PreviewProvider[];
  onWeights(weights: string): void;
}

export function Preview({ draft, stored, providers, onWeights }: PreviewProps) {
  const { weights, mistake: first } = readWeights(draft.weights);
  const mistake = first ?? readWeights(draft.backup).mistake;
  const lines = mistake ? [] : plan(draft, providers);
  const before = new Map(stored ? plan(stored, providers).map(({ key, share }) => [key, share]) : []);
  const unused = mistake ? [] : providers.filter(({ name }) => !lines.some((line) => line.name === name));
  const add = (name: string) =>
    onWeights(
      [...weights, { name, weight: weights.at(-1)?.weight || 10 }].map((one) => `${one.name}:${one.weight}`).join(),
    );
  return (
    <section class="preview" aria-label={t("preview")} aria-live="polite">
      <h3>{t("preview")}</h3>
      {mistake && <p class="error">{mistake}</p>}
      {!mistake && lines.length === 0 && <small>{t("previewEmpty")}</small>}
      <ul>
        {lines.map(({ key, name, tier, row, share }) => {
          const was = percent(before.get(key) ?? 0);
          return (
            <li key={key}>
              <span>
                <Dot colour={colourOf(providers, name)} />
                <bdi>{name}</bdi> {tier === "backup" && <Badge>{t("backup")}</Badge>}{" "}
                {!row?.open && <Badge tone={row ? "warn" : "bad"}>{t(row ? "closed" : "unknown")}</Badge>}
              </span>
              <Bar parts={[[colourOf(providers, name), share]]} />
              <span>
                {stored && was !== percent(share) && <small>{was} → </small>}
                <b>{percent(share)}</b>
              </span>
            </li>
          );
        })}
      </ul>
      {lines.length > 0 && lines.every(({ share }) => share === 0) && <p class="error">{t("NO_PROVIDER")}</p>}
      {(draft.strategy === "fastest" || draft.autoBalance) && <small class="line">{t("previewVaries")}</small>}
      {unused.slice(0, OFFERED).map(({ name }) => (
        <Button key={name} kind="chip" label={t("add", name)} onClick={() => add(name)}>
          + {name}
        </Button>
      ))}
    </section>
  );
}
