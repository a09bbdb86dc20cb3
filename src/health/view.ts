// What one process tells the others. Every field whose name ends in `At` holds times.
import { z } from "zod";
import { SICKNESS_REASONS, SUSPENSION_REASONS } from "./types.js";

const time = z.number();
const count = z.number();

/** The latest attempts or answers, with the bad ones among them, and counts of those before. */
const sample = z.object({ allAt: z.array(time), badAt: z.array(time), earlier: count, earlierBad: count });

const trouble = {
  /** The first sign of it. */
  sinceAt: time,
  /** When it was last proven. Only a good answer after this contradicts it. */
  provedAt: time,
  /** This process's own latest evidence. `NEVER` if it only follows the others. */
  seenAt: time,
  probedAt: time,
  /** Enough processes have seen it for it to be the vendor's. */
  agreed: z.boolean(),
  /** This process has seen it again while it was not agreed. */
  repeated: z.boolean(),
};

const sickness = z.object({
  ...trouble,
  reason: z.enum(SICKNESS_REASONS),
  recovering: z.boolean(),
  /** When the latest ramp began, its good answers here, and its latest failure here. */
  ramp: z.object({ startedAt: time, answers: count, failedAt: time }),
  /** It stopped altogether, and has given no good answer to anything sent since. */
  stopped: z.boolean(),
  /** Probes in a row that were answered, but late. */
  slowProbes: count,
  slowSinceAt: time,
});

const suspension = z.object({
  ...trouble,
  reason: z.enum(SUSPENSION_REASONS),
  /** When the next probe is due. */
  endsAt: time,
  probing: z.boolean(),
});

const answers = z.object({
  /** The bad ones are the negative answers, and the earlier ones are all before the present run. */
  negatives: sample,
  /** The latest answers that were all negative, or all not. */
  run: z.object({ negative: z.boolean(), length: count, sinceAt: time }),
  /** When the negative answers began to stand out; `NEVER` if they do not. */
  jumpAt: time,
  /** What second opinions on negative answers said, or that none could be had. */
  contradictedAt: z.array(time),
  confirmedAt: z.array(time),
  uncheckedAt: time,
  /** Sources whose negative answers have been confirmed, and when that last ceased to hold. */
  sources: z.array(z.object({ name: z.string(), confirmedAt: z.array(time), revokedAt: time })),
});

export const providerView = z.object({
  provider: z.string(),
  product: z.string(),
  /** The version of its rows, because an edit ends parking. */
  version: z.string().optional(),
  viewAt: time,
  /** When a call last considered it. */
  wantedAt: time,
  /** When the latest attempt was sent that was answered: at all, at its usual pace, and well while it was healthy. */
  answeredAt: time,
  promptAt: time,
  wellAt: time,
  /** Its latest match while it was healthy. */
  matchedAt: time,
  /** When a lasting slowness was accepted as its usual latency. */
  relearntAt: time,
  latency: z.object({ usualMs: z.number(), answers: count }),
  failed: sample,
  late: sample,
  answers: answers.optional(),
  sickness: sickness.optional(),
  suspension: suspension.optional(),
});

export type Sample = z.infer<typeof sample>;
export type SicknessView = z.infer<typeof sickness>;
export type SuspensionView = z.infer<typeof suspension>;
export type AnswersView = z.infer<typeof answers>;
export type ProviderView = z.infer<typeof providerView>;

/** Fading counts of one source's latest calls. A tuple, because there may be thousands. */
export const sourceView = z.tuple([z.string(), count, count, z.string(), time, time]);
export type SourceView = [name: string, ok: number, failed: number, code: string, sinceAt: number, lastAt: number];
