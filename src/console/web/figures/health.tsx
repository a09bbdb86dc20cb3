import type { ProviderStatus } from "../../../index.js";
import type { Wire } from "../../protocol.js";
import { useFleet } from "../fleet.js";
import { Badge, type Tone } from "../parts/layout.js";
import { named } from "../text.js";

export const HEALTH_TONES: Record<ProviderStatus["state"], Tone> = {
  healthy: "good",
  recovering: "warn",
  resting: "warn",
  sick: "bad",
  parked: "bad",
};

export const isTroubled = ({ state }: Wire<ProviderStatus>) => state !== "healthy";

/** What is wrong with a provider across the fleet, in one product or in any. */
export function HealthBadges({ provider, product }: { provider: string; product?: string | null }) {
  const own = useFleet().data?.providers.filter(
    (status) => status.name === provider && isTroubled(status) && (product === undefined || status.product === product),
  );
  const byText = new Map(
    own?.map(({ state, reason }) => [named((state !== "recovering" && reason) || state, "health"), state]),
  );
  return (
    <>
      {Array.from(byText, ([text, state]) => (
        <Badge key={text} tone={HEALTH_TONES[state]}>
          {text}
        </Badge>
      ))}
    </>
  );
}
