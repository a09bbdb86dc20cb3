const fold = (text: string) => text.normalize("NFKC").toLowerCase();

/** The items with a text that holds `search`, whatever the case or width of its letters. */
export function matching<T>(items: T[], search: string, textsOf: (item: T) => (string | null | undefined)[]): T[] {
  const wanted = fold(search).trim();
  return wanted ? items.filter((item) => textsOf(item).some((text) => text && fold(text).includes(wanted))) : items;
}

const PAGE_SIZE = 20;

/** A page past the end gives the last. */
export function onePage<T>(items: T[], wanted: number) {
  const pages = Math.max(1, Math.ceil(items.length / PAGE_SIZE));
  const page = Math.min(wanted, pages);
  return { lines: items.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE), page, pages };
}
