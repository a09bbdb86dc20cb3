import { createContext } from "preact";
import { useContext, useEffect, useRef } from "preact/hooks";
import type { Fleet } from "../protocol.js";
import { type Fetched, LIVE_MS, useLoad } from "./load.js";
import { reload } from "./state.js";

export const FleetContext = createContext<Fetched<Fleet>>({ everyMs: LIVE_MS, stale: true });

/** The fleet's status, which every page has. */
export const useFleet = () => useContext(FleetContext);

/** Follows the status. When it changes, the rest of the page is read again, so that the two never disagree. */
export function useFleetPolling(): Fetched<Fleet> {
  const loaded = useLoad<Fleet>("status", {}, { everyMs: LIVE_MS, ageOf: ({ ageMs }) => ageMs });
  const { data, problem } = loaded;
  const providers = data?.providers.filter(({ state }) => state !== "healthy" && state !== "resting");
  const summary = (data || problem) && JSON.stringify([problem?.code, data?.database, data?.counts, providers]);
  const last = useRef(summary);
  useEffect(() => {
    if (last.current) reload();
    last.current = summary;
  }, [summary]);
  return loaded;
}
