import { render } from "preact";
import { useEffect, useReducer, useRef } from "preact/hooks";
import { checkAccess } from "./api.js";
import { ConnectionBanner } from "./connection.js";
import { Editor } from "./editor/editor.js";
import { FleetContext, useFleetPolling } from "./fleet.js";
import { AlertsPage } from "./pages/alerts.js";
import { CallsPage } from "./pages/calls.js";
import { ClusterPage } from "./pages/cluster.js";
import { CostsPage } from "./pages/costs.js";
import { HistoryPage } from "./pages/history.js";
import { OverviewPage } from "./pages/overview.js";
import { ProviderPage } from "./pages/provider.js";
import { SourcePage } from "./pages/source.js";
import { Button } from "./parts/controls.js";
import { Badge, Banner } from "./parts/layout.js";
import { link, route, takeToken } from "./route.js";
import { SignIn } from "./sign-in.js";
import { BASE, onUpdate, setLanguage, state, update } from "./state.js";
import { t } from "./text.js";

const PAGES = {
  overview: OverviewPage,
  calls: CallsPage,
  costs: CostsPage,
  history: HistoryPage,
  alerts: AlertsPage,
  cluster: ClusterPage,
};
const TABS = Object.keys(PAGES) as (keyof typeof PAGES)[];

function Console() {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  onUpdate(() => redraw(undefined));
  const fleet = useFleetPolling();
  const main = useRef<HTMLElement>(null);
  const { page, params } = route();
  const tab = TABS.find((one) => one === page) ?? "overview";
  const RowPage = page === "source" ? SourcePage : page === "provider" ? ProviderPage : undefined;
  const name = (RowPage && params.name) ?? "";
  const TabPage = PAGES[tab];
  const other = state.language === "zh" ? "en" : "zh";

  useEffect(() => {
    document.documentElement.lang = state.language === "zh" ? "zh-CN" : "en";
    document.title = `${name || t(tab)} · verimux`;
  });
  useEffect(() => {
    addEventListener("hashchange", () => {
      takeToken();
      update();
      scrollTo(0, 0);
      main.current?.focus({ preventScroll: true });
    });
  }, []);
  // Again after a new login, which may be somebody else's.
  useEffect(() => void (fleet.problem || checkAccess()), [fleet.problem?.code]);

  return (
    <FleetContext.Provider value={fleet}>
      <Button kind="skip" onClick={() => main.current?.focus()}>
        {t("skip")}
      </Button>
      <header class="top">
        <span class="brand">
          <img src={`${BASE}icon.svg`} alt="" width="24" height="24" /> verimux
        </span>
        <nav>
          {TABS.map((one) => (
            <a key={one} href={link(one === "overview" ? "" : one)} aria-current={one === tab ? "page" : undefined}>
              {t(one)}
            </a>
          ))}
        </nav>
        <div class="tools">
          {fleet.data && fleet.data.state !== "ok" && (
            <a href={link("")}>
              <Badge tone={fleet.data.counts.down > 0 ? "bad" : "warn"}>{t("headline degraded")}</Badge>
            </a>
          )}
          <button type="button" class="quiet" lang={other} onClick={() => setLanguage(other)}>
            {other === "zh" ? "中文" : "English"}
          </button>
        </div>
      </header>
      <ConnectionBanner />
      <main ref={main} class="stack" tabIndex={-1}>
        {state.viewer && <Banner tone="plain">{t("FORBIDDEN")}</Banner>}
        {state.locked ? state.editing ? null : <SignIn /> : RowPage ? <RowPage key={name} name={name} /> : <TabPage />}
      </main>
      {state.editing && <Editor editing={state.editing} />}
      <div class="notices" role="status">
        {state.notice && <p class={state.notice.bad ? "bad" : ""}>{state.notice.text}</p>}
      </div>
    </FleetContext.Provider>
  );
}

takeToken();
render(<Console />, document.body.appendChild(document.createElement("div")));
