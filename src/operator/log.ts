import { isDeepStrictEqual } from 'node:util';
import { destination, type Logger, pino, stdTimeFunctions } from 'pino';
import type { Secret } from '../config/secrets.js';
import { redact } from '../model/secrets.js';

export type Log = Logger;

/** JSON lines on stderr. No message should hold a secret; one that does all the same is masked on its way out. */
export function createLog(level: string, secrets: readonly Secret[]): Log {
  let values: readonly string[] = [];
  const masked = (line: string): string => {
    // `redact` works out the spellings of one list only once.
    const now = secrets.flatMap((secret) => secret() ?? []);
    if (!isDeepStrictEqual(now, values)) values = now;
    return redact(line, values);
  };
  const out = destination({ fd: 2, sync: true });
  // Losing the reader of the log is no reason to stop deploying.
  out.on('error', () => undefined);
  return pino(
    {
      level,
      base: undefined,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      hooks: {
        logMethod(args, method) {
          method.apply(this, args.map((one) => (typeof one === 'string' ? masked(one) : one)) as typeof args);
        },
      },
    },
    out,
  );
}

/** Something that can stay wrong for many tries. It is logged when it starts, changes and ends, and not each time. */
export class Trouble {
  text: string | null = null;

  constructor(
    private readonly log: Log,
    /** What to say when it is over. */
    private readonly over: string,
  ) {}

  set(text: string | null): void {
    if (text === this.text) return;
    this.text = text;
    if (text === null) this.log.info(this.over);
    else this.log.error(text);
  }
}
