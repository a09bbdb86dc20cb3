import { parseWeights } from "../../index.js";
import { type FileIssue, isVerimuxError } from "../failure.js";
import { textOf } from "../files/cells.js";
import { headersOf } from "../files/header.js";
import { show } from "../output.js";
import { quote } from "../text.js";
import type { RowDraft, RowDrafts } from "./drafts.js";
import { type Layout, layoutOf, textField } from "./layout.js";
import { valuesOf } from "./table.js";
import { BadCell, readNumber } from "./values.js";

const current = layoutOf("source");

/** The older table, in which `source` is the name and `name` is the contact's. */
export const LEGACY: Layout = {
  ...current,
  headers: new Map([
    ...current.headers,
    ...headersOf({
      targetSource: ["targetSource"],
      dailyLimit: ["callLimit"],
      weights: ["weight"],
      contactName: ["name"],
      contactMobile: ["mobile"],
    }),
  ]),
  fields: [...current.fields, textField("targetSource")],
};

export function isLegacy(keys: string[]): boolean {
  const has = (...wanted: string[]) => wanted.some((key) => keys.includes(key));
  return has("targetsource") || (has("source") && has("weight", "calllimit", "name", "mobile"));
}

/** What a row says of the weights: all of them, or one provider's. */
type Part = { row: number; text: string; provider?: string };

class BadTarget extends BadCell {}

function partOf({ row, values }: RowDraft, providers: ReadonlySet<string>): Part | undefined {
  const [weight, target] = [textOf(values.weights).trim(), textOf(values.targetSource).trim()];
  if (!weight && !target) return undefined;
  if (!weight) throw new BadCell("is blank");
  if (/[:：=＝]/.test(weight)) {
    const weights = parseWeights(weight);
    const stray = target.split(/[\s,，;；、]+/).find((name) => name && !weights.some((it) => it.name === name));
    if (stray) throw new BadTarget(`${quote(stray)} has no weight in ${quote(weight)}`);
    return { row, text: weights.map(({ name, weight }) => `${name}:${textOf(weight)}`).join() };
  }
  if (!target) throw new BadTarget('is blank: name the provider, or write the weights as "A:30,B:90"');
  if (!providers.has(target)) throw new BadTarget(`no provider is named ${quote(target)}`);
  if (/^[1-9]\d{0,2}\.\d{3}$/.test(weight)) throw new BadCell(`${quote(weight)} can be read in two ways`);
  const text = `${target}:${/[%％]$/.test(weight) ? weight : textOf(readNumber(weight))}`;
  parseWeights(text);
  return { row, text, provider: target };
}

/** Why a row's weights cannot stand beside those of an earlier row of its source. */
function clash(part: Part, earlier: Part[]): string | undefined {
  const twin = part.provider && earlier.find(({ provider }) => provider === part.provider);
  if (twin) return `${quote(part.provider ?? "")} already has a weight in row ${twin.row}`;
  const [first] = earlier;
  if (!first || (part.provider && first.provider) || part.text === first.text) return undefined;
  return `${quote(part.text)} disagrees with ${quote(first.text)} in row ${first.row}`;
}

/** Joins the rows of each source into one draft. */
export function joinRows({ drafts, issues: earlier, titleOf }: RowDrafts, providers: ReadonlySet<string>): RowDrafts {
  const issues: FileIssue[] = [...earlier];
  const sources = new Map<string, RowDraft & { parts: Part[]; rowOf: Record<string, number> }>();
  const faulty = new Set<string>();
  for (const draft of drafts) {
    const { row, values } = draft;
    const { name: typed, weights: _weights, targetSource: _target, ...fields } = values;
    // Accents may be coded in two ways that look the same.
    const name = String(typed).normalize();
    const source = sources.get(name) ?? { row, values: { name: typed }, parts: [], rowOf: {} };
    sources.set(name, source);
    const complain = (field: string, message: string) => {
      issues.push({ row, column: titleOf(field), message });
      faulty.add(name);
    };
    const joined: RowDraft["values"] = source.values;
    const rowOf: Record<string, number> = source.rowOf;
    for (const [field, value] of Object.entries(fields)) {
      if (value === undefined || value === joined[field]) continue;
      if (joined[field] === undefined) [joined[field], rowOf[field]] = [value, row];
      else {
        const [here, there] = [fields, joined].map((it) => quote(show(valuesOf(it)[field] ?? "")));
        complain(field, `${here} disagrees with ${there} in row ${rowOf[field]}, for the source ${quote(name)}`);
      }
    }
    try {
      const part = partOf(draft, providers);
      const fault = part && clash(part, source.parts);
      if (fault) throw new BadCell(fault);
      if (part && (part.provider || source.parts.length === 0)) source.parts.push(part);
    } catch (error) {
      if (error instanceof BadCell) complain(error instanceof BadTarget ? "targetSource" : "weights", error.message);
      else if (isVerimuxError(error)) complain("weights", error.issues?.[0]?.message ?? error.message);
      else throw error;
    }
  }
  const whole = [...sources.values()].filter(({ values }) => !faulty.has(String(values.name).normalize()));
  const joined = whole.map(({ row, values, parts }) => ({
    row,
    values: { ...values, weights: parts.map(({ text }) => text).join() || undefined },
  }));
  return { drafts: joined, issues, titleOf };
}
