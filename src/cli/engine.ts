/** V8's settings. Check a change with `npm run bench`. */
import { performance } from 'node:perf_hooks';
import { setFlagsFromString } from 'node:v8';

interface Tuning {
  readonly flag: string;
  readonly for: 'all' | 'short' | 'long';
  /** The newest Node that is known to have it. V8 complains on stderr of a flag that it does not know. */
  readonly upTo: number;
}

const NEWEST_NODE = 24;
const BUSY = { share: 0.97, ms: 2500 };

const TUNINGS: readonly Tuning[] = [
  // undici's HTTP parser is never the limit, so optimizing it is wasted.
  { flag: '--liftoff-only', for: 'all', upTo: NEWEST_NODE },
  // Inlining costs the optimizer more time and memory than it saves.
  { flag: '--no-turbo-inlining', for: 'all', upTo: NEWEST_NODE },
  // Most of what a short command would optimize is done with by the time that the optimizer is.
  { flag: '--interrupt-budget=600000', for: 'short', upTo: 20 },
  // A short command that allocates at all soon needs the largest young generation, and each step there is a collection.
  { flag: '--semi-space-growth-factor=16', for: 'short', upTo: NEWEST_NODE },
  // Left alone, V8 lets the heap of a busy process grow to four times what it holds.
  { flag: '--heap-growing-percent=20', for: 'long', upTo: NEWEST_NODE },
  { flag: '--heap-growing-percent=100', for: 'short', upTo: NEWEST_NODE },
  { flag: '--semi-space-growth-factor=1', for: 'long', upTo: NEWEST_NODE },
  // Machine code, and the optimizer's own memory, keep growing for hours, to save time that nobody waits for.
  { flag: '--no-sparkplug', for: 'long', upTo: NEWEST_NODE },
  { flag: '--no-opt', for: 'long', upTo: NEWEST_NODE },
];

/** Call it after the command's imports: once a flag has changed, Node compiles its own modules afresh. */
export function tuneEngine(longLived: boolean): void {
  const node = parseInt(process.versions.node);
  for (const tuning of TUNINGS) {
    if (node <= tuning.upTo && tuning.for !== (longLived ? 'short' : 'long')) setFlagsFromString(tuning.flag);
  }
  if (longLived && node <= NEWEST_NODE) optimizeOnceBusy();
}

/** The optimizer takes 10 MB, and pays only in work that goes on for seconds, such as a pass over many thousands of jobs. */
function optimizeOnceBusy(): void {
  let before = performance.eventLoopUtilization();
  const timer = setInterval(() => {
    const { utilization } = performance.eventLoopUtilization(before);
    before = performance.eventLoopUtilization();
    if (utilization < BUSY.share) return;
    setFlagsFromString('--opt');
    clearInterval(timer);
  }, BUSY.ms).unref();
}
