import { render } from "preact";
import { useEffect, useReducer, useRef } from "preact/hooks";
import { Editor } from "./editor/editor.js";
import { AlertList } from "./pages/alerts.js";
import { ClusterPage } from "./pages/cluster.js";
import { DetailPage } from "./pages/detail.js";
import { HistoryList } from "./pages/history.js";
import { OverviewPage } from "./pages/overview.js";
import { Banner, Button, Card, Heading } from "./parts.js";
import { link, route, takeToken } from "./route.js";
import { BASE, onUpdate, setLanguage, setToken, state, update } from "./state.js";
import { t } from "./text.js";

const TABS = ["overview", "history", "alerts", "cluster"] as const;

function SignIn() {
  function submit(event: Event) {
    event.preventDefault();
    setToken(String(new FormData(event.currentTarget as HTMLFormElement).get("token")).trim());
  }
  return (
    <form class="card sign-in stack" onSubmit={submit}>
      <h1>{t("signIn")}</h1>
      {state.token && <Banner>{t("WRONG_TOKEN")}</Banner>}
      <div class="field">
        <label for="token">{t("token")}</label>
        <input id="token" name="token" type="password" autocomplete="off" required />
        <small class="line">{t("tokenHelp")}</small>
      </div>
      <button type="submit" class="primary">
        {t("signIn")}
      </button>
    </form>
  );
}

function Page({ page, name }: { page: string; name: string }) {
  if (state.locked) return <SignIn />;
  if (page === "source" || page === "provider") return <DetailPage scope={page} name={name} />;
  if (page !== "history" && page !== "alerts" && page !== "cluster") return <OverviewPage />;
  return (
    <>
      <Heading title={t(page)} />
      {page === "cluster" ? <ClusterPage /> : <Card>{page === "history" ? <HistoryList /> : <AlertList />}</Card>}
    </>
  );
}

function Console() {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  onUpdate(() => redraw(undefined));
  const main = useRef<HTMLElement>(null);
  const { page, params } = route();
  const { name = "" } = params;
  const tab = TABS.find((one) => one === page) ?? "overview";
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

  return (
    <>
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
        <button type="button" class="quiet" lang={other} onClick={() => setLanguage(other)}>
          {other === "zh" ? "中文" : "English"}
        </button>
      </header>
      <main ref={main} class="stack" tabIndex={-1}>
        <Page key={`${page}/${name}`} page={page} name={name} />
      </main>
      {state.editing && <Editor editing={state.editing} />}
      <div class="notices" role="status">
        {state.notice && <p class={state.notice.bad ? "bad" : ""}>{state.notice.text}</p>}
      </div>
    </>
  );
}

takeToken();
render(<Console />, document.body.appendChild(document.createElement("div")));
