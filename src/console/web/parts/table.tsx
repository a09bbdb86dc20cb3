import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { ListPage, Wire } from "../../protocol.js";
import { useLoad } from "../load.js";
import { type Params, queryOf, setParams } from "../route.js";
import { t } from "../text.js";
import { Button } from "./controls.js";
import { Await, Empty } from "./layout.js";

export interface TableColumn<T> {
  title: string;
  cell(item: T): ComponentChildren;
  /** `figure` is aligned as a number. On a phone, `lead` heads the item's card, and `wide` takes a whole line. */
  kind?: "lead" | "figure" | "wide" | "use" | "actions";
}

interface TableProps<T> {
  items: T[];
  columns: TableColumn<T>[];
  keyOf(item: T): string | number;
  empty?: string;
}

export function Table<T>({ items, columns, keyOf, empty }: TableProps<T>) {
  if (items.length === 0) return <Empty>{empty}</Empty>;
  return (
    <table>
      <thead>
        <tr>
          {columns.map(({ title, kind }) => (
            <th key={title} scope="col" class={kind}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr key={keyOf(item)}>
            {columns.map(({ title, kind, cell }) => (
              <td key={title} class={kind} data-title={title}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** For numbered pages. The number is kept in the address, as `param`. */
export function Pager({ page, pages, param = "page" }: { page: number; pages: number; param?: string }) {
  if (pages === 1) return null;
  return (
    <footer class="pager">
      <span role="status">{t("pageOf", page, pages)}</span>
      <Button disabled={page === 1} onClick={() => setParams({ [param]: page - 1 })}>
        {t("previous")}
      </Button>
      <Button disabled={page === pages} onClick={() => setParams({ [param]: page + 1 })}>
        {t("next")}
      </Button>
    </footer>
  );
}

interface LogProps<T> extends Omit<TableProps<Wire<T>>, "items"> {
  path: string;
  params: Params;
  options?: Parameters<typeof useLoad>[2];
  /** The parameters of the page after this one. */
  older(items: Wire<T>[], place: Params): Params;
}

function LogPages<T>({ path, params, options, older, ...table }: LogProps<T>) {
  const [place, setPlace] = useState<Params | null>(null);
  const loaded = useLoad<ListPage<T>>(path, { ...params, ...place }, options);
  return (
    <Await loaded={loaded}>
      {({ items, more }) => (
        <>
          <Table {...table} items={items} />
          {(place || more) && (
            <footer class="pager">
              <Button disabled={!place} onClick={() => setPlace(null)}>
                {t("newest")}
              </Button>
              <Button disabled={!more} onClick={() => loaded.stale || setPlace(older(items, place ?? {}))}>
                {t("older")}
              </Button>
            </footer>
          )}
        </>
      )}
    </Await>
  );
}

/** A list that is read a page at a time, from the newest backwards. Other filters start it afresh. */
export const Log = <T,>(props: LogProps<T>) => (
  <LogPages<T> key={queryOf({ ...props.params, ...props.options?.search })} {...props} />
);
