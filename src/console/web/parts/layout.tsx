import type { ComponentChildren } from "preact";
import { offerKey } from "../../../fields/index.js";
import type { RowScope } from "../../../index.js";
import type { RowState, Wire } from "../../protocol.js";
import { describe } from "../api.js";
import { type Fetched, isMistake } from "../load.js";
import { link, route } from "../route.js";
import { t } from "../text.js";

export type Children = { children?: ComponentChildren };
export type Tone = "good" | "warn" | "bad" | "plain";

export const Badge = ({ tone = "plain", children }: Children & { tone?: Tone }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const STATE_TONES: Record<RowState, Tone> = {
  ok: "good",
  down: "bad",
  degraded: "warn",
  invalid: "bad",
  full: "bad",
  warning: "warn",
  closed: "plain",
};

export const StateBadge = ({ state }: { state: RowState }) =>
  state === "ok" ? null : <Badge tone={STATE_TONES[state]}>{t(state)}</Badge>;

export const Banner = ({ tone = "bad", children }: Children & { tone?: Tone }) => (
  <div class={`banner ${tone}`} role={tone === "plain" ? "status" : "alert"}>
    {children}
  </div>
);

export const Empty = ({ children }: Children) => <p class="empty">{children}</p>;

/** An offer is shown on its provider's page. */
export function RowLink({ scope, name }: { scope: RowScope; name: string }) {
  const [page, target] = scope === "offer" ? ["provider", offerKey(name).provider] : [scope, name];
  return (
    <a class="name" href={link(page, { name: target, days: route().params.days })}>
      <bdi>{name}</bdi>
    </a>
  );
}

export const Heading = ({ title, children }: Children & { title: ComponentChildren }) => (
  <div class="heading">
    <h1>{title}</h1>
    {children}
  </div>
);

export const Card = (props: Children & { title?: string; note?: string; tools?: ComponentChildren }) => (
  <section class="card" aria-label={props.title}>
    {props.title && (
      <header>
        <div>
          <h2>{props.title}</h2>
          {props.note && <small>{props.note}</small>}
        </div>
        {props.tools}
      </header>
    )}
    {props.children}
  </section>
);

/** Shows data when it is there. Why it could not be read is for the banner at the top, unless the request was wrong. */
export function Await<T>({ loaded, children }: { loaded: Fetched<T>; children(data: Wire<T>): ComponentChildren }) {
  const { data, problem, stale } = loaded;
  if (problem && isMistake(problem)) return <Banner>{describe(problem)}</Banner>;
  if (data) {
    return (
      <div class={`stack ${problem ? "old" : ""}`} aria-busy={stale}>
        {children(data)}
      </div>
    );
  }
  return (
    <p class="empty" role="status">
      {t(problem ? "notLoaded" : "loading")}
    </p>
  );
}
