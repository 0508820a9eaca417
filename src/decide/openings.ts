import { Cron } from 'croner';

const DAY = 86_400_000;
const WEEK = 7 * DAY;
const YEAR = 53 * WEEK;

/** A stretch of time, `from` inclusive, in which a zone's clocks are `offset` ahead of UTC. */
interface Stretch {
  readonly from: number;
  readonly to: number;
  readonly offset: number;
}

const stretchesByZoneAndYear = new Map<string, readonly Stretch[]>();

/**
 * A function from an instant to the next one at which `cron` fires in `timezone`; Infinity if none comes for two years.
 *
 * A time that the clocks show twice fires twice, and a time that they skip fires when it would have come (02:30 at
 * 03:30). Croner only matches clock times here: its own zones fire once in a repeated hour, which would leave a hole
 * in a freeze, and cost far more for each call.
 */
export function openings(cron: string, timezone: string): (after: number) => number {
  const pattern = new Cron(cron, { utcOffset: 0 });
  return (after) => {
    let next = Infinity;
    for (const { from, to, offset } of stretchesFrom(after, timezone)) {
      if (to <= after || from >= next) continue;
      const clock = pattern.nextRun(new Date(Math.max(after, from - 1) + offset));
      const instant = (clock?.getTime() ?? Infinity) - offset;
      if (instant < to) next = Math.min(next, instant);
    }
    return next;
  };
}

function stretchesFrom(instant: number, timezone: string): readonly Stretch[] {
  const start = Math.floor(instant / YEAR) * YEAR;
  if (timezone === 'UTC') return [{ from: start, to: start + 3 * YEAR, offset: 0 }];
  const key = `${timezone} ${start}`;
  const stretches =
    stretchesByZoneAndYear.get(key) ?? findStretches(start - WEEK, start + 3 * YEAR, offsetsIn(timezone));
  stretchesByZoneAndYear.set(key, stretches);
  return stretches;
}

function findStretches(start: number, end: number, offsetAt: (instant: number) => number): Stretch[] {
  const stretches: Stretch[] = [];
  let [from, offset] = [start, offsetAt(start)];
  for (let week = start + WEEK; week <= end; week += WEEK) {
    if (offsetAt(week) === offset) continue;
    let [before, change] = [week - WEEK, week];
    while (change - before > 1000) {
      const middle = before + Math.floor((change - before) / 2000) * 1000;
      if (offsetAt(middle) === offset) before = middle;
      else change = middle;
    }
    // When clocks jump ahead, the old ones run on through the skipped times.
    stretches.push({ from, to: change + Math.max(0, offsetAt(change) - offset), offset });
    [from, offset] = [change, offsetAt(change)];
  }
  return [...stretches, { from, to: end, offset }];
}

function offsetsIn(timeZone: string): (instant: number) => number {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (instant) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format.format(instant)) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}
