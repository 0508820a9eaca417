import { COST, Mistake } from '../limits.js';
import { GoTime, isZone, parseTime } from '../time.js';
import { plain, type GoValue } from '../values.js';
import { fn, unrepeatable, type Context, type FunctionTable } from '../functions.js';
import { parseDecimal } from './maths.js';

const UNITS = new Map(Object.entries({ ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 }));
const ROUND_UNITS = Object.entries({
  y: 365 * 86_400_000,
  mo: 30 * 86_400_000,
  d: 86_400_000,
  h: 3_600_000,
  m: 60_000,
  s: 1000,
});
const HTML_DATE = '2006-01-02';
/** Go's zero time, the first moment of the year 1. */
const ZERO_TIME = -62_135_596_800_000;

const dateInZone = fn(['string', 'any', 'string'], formatIn);
const dateModify = fn(
  ['string', 'time'],
  (change, time) => new GoTime(time.ms + (parseGoDuration(change) ?? 0), time.zone),
);
const mustDateModify = fn(
  ['string', 'time'],
  (change, time) => new GoTime(time.ms + (parseGoDuration(change) ?? refuse('a duration')), time.zone),
);

/** Sprig's functions for dates. */
export const DATES: FunctionTable = {
  now: unrepeatable(fn([], ({ now }) => new GoTime(now))),
  date: fn(['string', 'any'], (layout, time, context) => formatIn(layout, time, 'Local', context)),
  dateInZone,
  date_in_zone: dateInZone,
  htmlDate: fn(['any'], (time, context) => formatIn(HTML_DATE, time, 'Local', context)),
  htmlDateInZone: fn(['any', 'string'], (time, zone, context) => formatIn(HTML_DATE, time, zone, context)),
  dateModify,
  date_modify: dateModify,
  mustDateModify,
  must_date_modify: mustDateModify,
  toDate: fn(
    ['string', 'string'],
    (layout, text, context) => parse(layout, text, context) ?? new GoTime(ZERO_TIME, 'UTC'),
  ),
  mustToDate: fn(
    ['string', 'string'],
    (layout, text, context) => parse(layout, text, context) ?? refuse('a time in this layout'),
  ),
  unixEpoch: fn(['time'], ({ ms }) => String(Math.floor(ms / 1000))),
  ago: unrepeatable(
    fn(['any'], (time, context) => formatSeconds(Math.round((context.now - momentOf(time, context)) / 1000))),
  ),
  duration: fn(['any'], (given) => {
    const value = plain(given);
    return formatSeconds(
      Number(typeof value === 'string' ? (parseDecimal(value) ?? 0) : typeof value === 'bigint' ? value : 0),
    );
  }),
  durationRound: fn(['any'], (given, context) => {
    const ms = Math.abs(spanOf(plain(given), context));
    const [unit, size] = ROUND_UNITS.find(([, length]) => ms > length) ?? ['s', Infinity];
    return `${Math.floor(ms / size)}${unit}`;
  }),
};

function refuse(wanted: string): never {
  throw new Mistake(`the text is not ${wanted}`);
}

function parse(layout: string, text: string, { budget }: Context): GoTime | undefined {
  budget.spend(COST.zone + layout.length * 100);
  return parseTime(layout, text);
}

/** A time, or seconds since 1970. Sprig takes anything else to mean now. */
function momentOf(given: GoValue, { now, unrepeatable }: Context): number {
  const value = plain(given);
  if (value instanceof GoTime) return value.ms;
  if (typeof value === 'bigint') return Number(value) * 1000;
  unrepeatable.add('now');
  return now;
}

function spanOf(value: GoValue, { now, unrepeatable }: Context): number {
  if (typeof value === 'string') return parseGoDuration(value) ?? 0;
  if (typeof value === 'bigint') return Number(value) / 1e6;
  if (!(value instanceof GoTime)) return 0;
  unrepeatable.add('now');
  return now - value.ms;
}

function formatIn(layout: string, time: GoValue, zone: string, context: Context): string {
  // Finding that a zone does not exist takes longest.
  context.budget.spend(COST.zone * 3 + layout.length * COST.character);
  return new GoTime(momentOf(time, context), isZone(zone) ? zone : 'UTC').format(layout);
}

/** Milliseconds. Unlike Drover's own durations, Go's have a sign and small units, and no days. */
function parseGoDuration(text: string): number | undefined {
  if (text.length > 100 || !/^[+-]?(0|((\d+(\.\d*)?|\.\d+)([nuµm]?s|m|h))+)$/.test(text)) return undefined;
  const parts = [...text.matchAll(/([\d.]+)([^\d.]+)/g)];
  const total = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS.get(unit) ?? 0), 0);
  return text.startsWith('-') ? -total : total;
}

function formatSeconds(total: number): string {
  const seconds = Math.abs(total);
  const hours = seconds >= 3600 ? `${Math.floor(seconds / 3600)}h` : '';
  const minutes = seconds >= 60 ? `${Math.floor(seconds / 60) % 60}m` : '';
  return `${total < 0 ? '-' : ''}${hours}${minutes}${seconds % 60}s`;
}
