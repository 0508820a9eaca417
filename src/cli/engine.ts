/** V8's settings. Check a change with `npm run bench`. */
import { setFlagsFromString } from 'node:v8';

interface Tuning {
  readonly flag: string;
  readonly for: 'all' | 'short' | 'long';
  /** The newest Node that is known to have it. V8 complains on stderr of a flag that it does not know. */
  readonly upTo: number;
}

const TUNINGS: readonly Tuning[] = [
  // undici's HTTP parser is never the limit, so optimizing it is wasted.
  { flag: '--liftoff-only', for: 'all', upTo: 24 },
  // Most of what a short command would optimize is done with by the time that the optimizer is.
  { flag: '--interrupt-budget=600000', for: 'short', upTo: 20 },
  // Left alone, V8 lets the heap of a busy process grow to four times what it holds.
  { flag: '--heap-growing-percent=30', for: 'long', upTo: 24 },
  { flag: '--semi-space-growth-factor=1', for: 'long', upTo: 24 },
  // Machine code, and the optimizer's own memory, keep growing for hours, to save time that nobody waits for.
  { flag: '--no-sparkplug', for: 'long', upTo: 24 },
  { flag: '--no-turbo-inlining', for: 'long', upTo: 24 },
];

/** Call it after the command's imports: once a flag has changed, Node compiles its own modules afresh. */
export function tuneEngine(longLived: boolean): void {
  const node = parseInt(process.versions.node);
  for (const tuning of TUNINGS) {
    if (node <= tuning.upTo && tuning.for !== (longLived ? 'short' : 'long')) setFlagsFromString(tuning.flag);
  }
}
