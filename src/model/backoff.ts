/** Doubles from `first` up to `most`; `jitter` (0 to 1) picks a point in the upper half, to spread out retries. */
export function backoff(attempt: number, first: number, most: number, jitter = 1): number {
  return Math.min(most, first * 2 ** attempt) * (0.5 + jitter / 2);
}
