import { Banner } from "./parts/layout.js";
import { setToken, state } from "./state.js";
import { t } from "./text.js";

export function SignIn() {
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
