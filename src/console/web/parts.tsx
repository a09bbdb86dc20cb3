import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Page, Scope, Wire } from "../protocol.js";
import { describe, type Loaded, useLoad } from "./api.js";
import { link, type Params, route } from "./route.js";
import { reload } from "./state.js";
import { t } from "./text.js";

type Children = { children?: ComponentChildren };
export type Tone = "good" | "warn" | "bad" | "plain";

export const Badge = ({ tone = "plain", children }: Children & { tone?: Tone }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const Banner = ({ tone = "bad", children }: Children & { tone?: Tone }) => (
  <div class={`banner ${tone}`} role={tone === "plain" ? "status" : "alert"}>
    {children}
  </div>
);

export const Empty = ({ children }: Children) => <p class="empty">{children}</p>;

export const Button = (props: Children & { onClick(): unknown; kind?: string; label?: string; disabled?: boolean }) => (
  <button type="button" class={props.kind} aria-label={props.label} disabled={props.disabled} onClick={props.onClick}>
    {props.children}
  </button>
);

export const RowLink = ({ scope, name }: { scope: Scope; name: string }) => (
  <a class="name" href={link(scope, { name, days: route().params.days })}>
    <bdi>{name}</bdi>
  </a>
);

export const Heading = ({ title, children }: Children & { title: ComponentChildren }) => (
  <div class="heading">
    <h1>{title}</h1>
    {children}
  </div>
);

export const Card = ({ title, tools, children }: Children & { title?: string; tools?: ComponentChildren }) => (
  <section class="card" aria-label={title}>
    {title && (
      <header>
        <h2>{title}</h2>
        {tools}
      </header>
    )}
    {children}
  </section>
);

/** One of a few values, as a row of buttons. */
export function Choice<T>(props: { label: string; value: T; options: [T, string][]; onChoose(value: T): void }) {
  return (
    <fieldset class="choice" aria-label={props.label}>
      {props.options.map(([value, text]) => (
        <button type="button" key={value} aria-pressed={value === props.value} onClick={() => props.onChoose(value)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

/** Shows data when it is there, and otherwise why it is not. */
export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children(data: Wire<T>): ComponentChildren }) {
  const { data, problem, stale } = loaded;
  return (
    <>
      {problem && (
        <Banner>
          <span>
            {describe(problem)} {data && t("outdated")}
          </span>
          <Button onClick={reload}>{t("retry")}</Button>
        </Banner>
      )}
      {data && (
        <div class="stack" aria-busy={stale}>
          {children(data)}
        </div>
      )}
      {!data && !problem && (
        <p class="empty" role="status">
          {t("loading")}
        </p>
      )}
    </>
  );
}

export interface Column<T> {
  title: string;
  cell(item: T): ComponentChildren;
  /** `figure` is aligned as a number. On a phone, `lead` heads the item's card, and `wide` takes a whole line. */
  kind?: "lead" | "figure" | "wide" | "use" | "actions";
}

export function Table<T>(props: { items: T[]; columns: Column<T>[]; keyOf(item: T): string | number; empty: string }) {
  if (props.items.length === 0) return <Empty>{props.empty}</Empty>;
  return (
    <table>
      <thead>
        <tr>
          {props.columns.map(({ title, kind }) => (
            <th key={title} scope="col" class={kind}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {props.items.map((item) => (
          <tr key={props.keyOf(item)}>
            {props.columns.map(({ title, kind, cell }) => (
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

interface LogProps<T> {
  path: string;
  params: Params;
  columns: Column<Wire<T>>[];
  empty: string;
  /** The parameters of the page after this one. */
  older(items: Wire<T>[], place: Params): Params;
}

/** A list that is read a page at a time, from the newest backwards. */
export function Log<T extends { id: string | number }>({ path, params, columns, empty, older }: LogProps<T>) {
  const [place, setPlace] = useState<Params | null>(null);
  const loaded = useLoad<Page<T>>(path, { ...params, ...place });
  return (
    <Await loaded={loaded}>
      {({ items, more }) => (
        <>
          <Table items={items} keyOf={({ id }) => id} empty={empty} columns={columns} />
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
