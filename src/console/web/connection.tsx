import { describe } from "./api.js";
import { useFleet } from "./fleet.js";
import { isLate, isMistake, loads, useTicks } from "./load.js";
import { Button } from "./parts/controls.js";
import { Banner } from "./parts/layout.js";
import { BASE, reload, state } from "./state.js";
import { age, t } from "./text.js";

/** Says why what is shown is not current, and how old it is. It stays in sight, also over the editor. */
export function ConnectionBanner() {
  useTicks();
  const fleet = useFleet();
  const shown = [fleet, ...loads];
  const problem = shown.find(({ problem }) => problem && !isMistake(problem))?.problem;
  const cause = problem ? describe(problem) : fleet.data?.database === "away" && t("STORE_UNAVAILABLE");
  if (state.locked || !(cause || shown.some(isLate))) return null;
  const oldest = Math.min(...shown.flatMap(({ at }) => at ?? []));
  return (
    <div class="connection">
      <Banner tone={cause ? "bad" : "warn"}>
        <span>
          {cause}{" "}
          {Number.isFinite(oldest) && (
            <>
              {t("outdated")} <b aria-live="off">{t("figuresAge", age(Date.now() - oldest))}</b>
            </>
          )}
        </span>
        {problem?.code === "LOGIN_ENDED" ? (
          <a class="link" href={BASE} target="_blank" rel="noopener">
            {t("signInAgain")}
          </a>
        ) : (
          <Button onClick={reload}>{t("retry")}</Button>
        )}
      </Banner>
    </div>
  );
}
