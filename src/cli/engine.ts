/** V8's settings. docs/performance.md says what each is worth. */
import { setFlagsFromString } from 'node:v8';

/** V8 spends a quarter of a short command's time optimizing undici's HTTP parser, and the parser is never the limit. */
const ALWAYS = ['--liftoff-only'];

/** Left alone, V8 lets the heap of a busy process grow to four times what it holds. */
const LONG_LIVED = ['--heap-growing-percent=30', '--semi-space-growth-factor=1'];

/** Call it after the command's imports: once a flag has changed, Node compiles its own modules afresh. */
export function tuneEngine(longLived: boolean): void {
  for (const flag of longLived ? [...ALWAYS, ...LONG_LIVED] : ALWAYS) setFlagsFromString(flag);
}
