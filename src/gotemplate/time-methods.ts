import { fn, type TemplateFunction } from './functions.js';
import { COST, Mistake } from './limits.js';
import { atClock, GoTime } from './time.js';

const clockField = (read: (clock: Date) => number): TemplateFunction =>
  fn(['time'], (time, { budget }) => {
    budget.spend(COST.zone);
    return BigInt(read(time.clock));
  });

/** What `now.Unix` and the like can call. The time is the first argument. */
const METHODS = new Map(
  Object.entries({
    Format: fn(['time', 'string'], (time, layout, { budget }) => {
      budget.spend(COST.zone + layout.length * COST.character);
      return time.format(layout);
    }),
    UTC: fn(['time'], ({ ms }) => new GoTime(ms, 'UTC')),
    Local: fn(['time'], ({ ms }) => new GoTime(ms)),
    Unix: fn(['time'], ({ ms }) => BigInt(Math.floor(ms / 1000))),
    UnixMilli: fn(['time'], ({ ms }) => BigInt(Math.floor(ms))),
    UnixNano: fn(['time'], ({ ms }) => BigInt(Math.floor(ms)) * 1_000_000n),
    Year: clockField((clock) => clock.getUTCFullYear()),
    Day: clockField((clock) => clock.getUTCDate()),
    Hour: clockField((clock) => clock.getUTCHours()),
    Minute: clockField((clock) => clock.getUTCMinutes()),
    Second: clockField((clock) => clock.getUTCSeconds()),
    Before: fn(['time', 'time'], (time, other) => time.ms < other.ms),
    After: fn(['time', 'time'], (time, other) => time.ms > other.ms),
    AddDate: fn(['time', 'int', 'int', 'int'], ({ clock, zone }, years, months, days, { budget }) => {
      budget.spend(COST.zone);
      clock.setUTCFullYear(clock.getUTCFullYear() + years, clock.getUTCMonth() + months, clock.getUTCDate() + days);
      return atClock(clock, zone);
    }),
  }),
);

export function methodOf(name: string): TemplateFunction {
  const method = METHODS.get(name);
  if (!method) throw new Mistake(`the method "${name}" of a time is not supported`);
  return method;
}
