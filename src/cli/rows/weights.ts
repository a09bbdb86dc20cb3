import { type ProviderRow, parseWeights, type SourceRow } from "../../index.js";

/** The providers that can get a source's calls. */
export const providersOf = ({ weights, backup }: SourceRow) =>
  [weights, backup].flatMap((text) => (text ? parseWeights(text) : [])).flatMap((it) => (it.weight > 0 ? it.name : []));

/** The open sources whose every provider is closed or gone. */
export function withoutProvider(sources: SourceRow[], providers: ProviderRow[]): SourceRow[] {
  const open = new Set(providers.filter((row) => row.open).map(({ name }) => name));
  return sources.filter((source) => source.open && !providersOf(source).some((name) => open.has(name)));
}
