export const DAY_MS = 86_400_000;

export const dateOf = (time: number | null) => (time === null ? null : new Date(time));
