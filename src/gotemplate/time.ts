import { Mistake } from './limits.js';

export const RFC3339 = '2006-01-02T15:04:05Z07:00';

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const DAY_MS = 86_400_000;
/** The parts of Go's reference time, longest first. */
const ELEMENT =
  /January|Jan(?![a-z])|Monday|Mon(?![a-z])|MST|2006|002|__2|_2(?!006)|0[1-6]|15|[1-5]|PM|pm|[-Z]07(?::00:00|0000|:00|00)?|[.,](?:0{1,9}|9{1,9})(?!\d)/g;

/** An IANA name, "Local", or a fixed number of minutes east of UTC. */
export type Zone = string | number;

/** Go's time.Time, to the millisecond. */
export class GoTime {
  constructor(
    readonly ms: number,
    readonly zone: Zone = 'Local',
  ) {
    if (!(Math.abs(ms) < 8e15)) throw new Mistake('the time is out of range');
  }

  /** A Date whose UTC fields are what a clock in the zone shows. */
  get clock(): Date {
    return new Date(this.ms + offsetOf(this) * 60_000);
  }

  format(layout: string): string {
    const { clock } = this;
    const known = new Map<string, string>();
    return layout.replace(ELEMENT, (element) => {
      const text = known.get(element) ?? formatElement(element, clock, this);
      known.set(element, text);
      return text;
    });
  }

  toString(): string {
    return this.format('2006-01-02 15:04:05.999999999 -0700 MST');
  }
}

const formatters = new Map<string, Intl.DateTimeFormat>();

function zoneText(ms: number, zone: string, style: 'longOffset' | 'short'): string {
  const key = `${style} ${zone.toLowerCase()}`;
  const timeZone = zone === 'Local' ? undefined : zone;
  const formatter = formatters.get(key) ?? new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: style });
  formatters.set(key, formatter);
  return formatter.formatToParts(ms).find((part) => part.type === 'timeZoneName')?.value ?? '';
}

export function isZone(name: string): boolean {
  try {
    return zoneText(0, name, 'longOffset') !== '';
  } catch {
    return false;
  }
}

function offsetOf({ ms, zone }: GoTime): number {
  if (typeof zone === 'number') return zone;
  return zone === 'UTC' ? 0 : minutesOf(zoneText(ms, zone, 'longOffset'));
}

function minutesOf(offset: string): number {
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(offset) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes));
}

function digits(value: number, length: number, fill = '0'): string {
  return String(value).padStart(length, fill);
}

function formatElement(element: string, clock: Date, time: GoTime): string {
  if (/^[-Z]/.test(element)) return formatOffset(element, offsetOf(time));
  if (/^[.,]/.test(element)) {
    const fraction =
      element.charAt(0) +
      digits(clock.getUTCMilliseconds(), 3)
        .padEnd(9, '0')
        .slice(0, element.length - 1);
    return element.endsWith('9') ? fraction.replace(/[.,]?0*$/, '') : fraction;
  }
  if (element === 'MST') {
    const name = typeof time.zone === 'string' ? zoneText(time.ms, time.zone, 'short') : '';
    return /^[A-Z]+$/.test(name) ? name : formatOffset('-0700', offsetOf(time));
  }
  if (element.startsWith('Jan')) return (MONTHS[clock.getUTCMonth()] ?? '').slice(0, element === 'Jan' ? 3 : 9);
  if (element.startsWith('Mon')) return (DAYS[clock.getUTCDay()] ?? '').slice(0, element === 'Mon' ? 3 : 9);
  if (element === 'PM') return clock.getUTCHours() < 12 ? 'AM' : 'PM';
  if (element === 'pm') return clock.getUTCHours() < 12 ? 'am' : 'pm';
  return digits(numericElement(element, clock), element.length, element.startsWith('_') ? ' ' : '0');
}

function numericElement(element: string, clock: Date): number {
  if (element === '2006') return clock.getUTCFullYear();
  if (element === '15') return clock.getUTCHours();
  if (element.length === 3) return Math.round((clock.getTime() - new Date(clock).setUTCMonth(0, 0)) / DAY_MS);
  const fields = [
    clock.getUTCMonth() + 1,
    clock.getUTCDate(),
    clock.getUTCHours() % 12 || 12,
    clock.getUTCMinutes(),
    clock.getUTCSeconds(),
    clock.getUTCFullYear() % 100,
  ];
  return fields[Number(element.at(-1)) - 1] ?? 0;
}

function formatOffset(element: string, offset: number): string {
  if (offset === 0 && element.startsWith('Z')) return 'Z';
  const parts = [Math.floor(Math.abs(offset) / 60), Math.abs(offset) % 60, 0];
  return (offset < 0 ? '-' : '+') + element.slice(1).replace(/\d\d/g, () => digits(parts.shift() ?? 0, 2));
}

/** What each element matches, and the field that it gives. */
function readerOf(element: string): [field: string, pattern: RegExp] {
  if (/^[-Z]/.test(element)) return ['offset', /^(Z|[+-]\d\d(:?\d\d){0,2})/];
  if (/^[.,]/.test(element)) return ['fraction', /^([.,]\d+)?/];
  if (element === 'MST') return ['zone', /^[A-Z]{3,5}/];
  if (/^(Jan|Mon)/.test(element)) return [element.slice(0, 3), element.length === 3 ? /^[a-z]{3}/i : /^[a-z]+/i];
  if (/^pm$/i.test(element)) return ['half', /^[ap]m/i];
  if (element === '2006') return ['year', /^\d{4}/];
  if (element === '15') return ['3', /^\d\d?/];
  if (element.length === 3) return ['yearDay', /^ {0,2}\d{1,3}/];
  return [element.slice(-1), element.startsWith('0') ? /^\d\d/ : /^ ?\d\d?/];
}

/** Go's ParseInLocation with the local zone. Undefined if the text does not fit the layout. */
export function parseTime(layout: string, text: string): GoTime | undefined {
  const fields = new Map<string, string>();
  let rest = text;
  let end = 0;
  for (const { 0: element, index } of layout.matchAll(ELEMENT)) {
    const [field, pattern] = readerOf(element);
    const found = rest.startsWith(layout.slice(end, index)) ? pattern.exec(rest.slice(index - end))?.[0] : undefined;
    if (found === undefined) return undefined;
    fields.set(field, found);
    rest = rest.slice(index - end + found.length);
    end = index + element.length;
    // Seconds may have a fraction that the layout does not mention.
    const fraction = field === '5' && !/^[.,]/.test(layout.slice(end)) ? /^[.,]\d+/.exec(rest)?.[0] : undefined;
    if (fraction) fields.set('fraction', fraction);
    rest = rest.slice(fraction?.length);
  }
  return rest === layout.slice(end) ? timeFrom(fields) : undefined;
}

function timeFrom(fields: ReadonlyMap<string, string>): GoTime | undefined {
  const number = (field: string, otherwise = 0): number => Number(fields.get(field) ?? otherwise);
  const name = fields.get('Jan')?.toLowerCase();
  const month = name ? MONTHS.findIndex((known) => known.toLowerCase().startsWith(name)) : number('1', 1) - 1;
  const year = fields.has('6') ? number('6') + (number('6') >= 69 ? 1900 : 2000) : number('year');
  const half = fields.get('half');
  const hour = half ? (number('3') % 12) + (/p/i.test(half) ? 12 : 0) : number('3');
  const clock = new Date(0);
  clock.setUTCFullYear(year, month, number('2', 1));
  if (clock.getUTCMonth() !== month || hour > 23 || number('4') > 59 || number('5') > 59) return undefined;
  if (fields.has('yearDay')) clock.setUTCMonth(0, number('yearDay'));
  clock.setUTCHours(hour, number('4'), number('5'), Number((fields.get('fraction') ?? '').slice(1, 4).padEnd(3, '0')));
  const offset = fields.get('offset');
  if (offset === 'Z' || (!offset && fields.get('zone') === 'UTC')) return atClock(clock, 'UTC');
  return atClock(clock, offset ? minutesOf(offset) : 'Local');
}

/** The time at which a clock in `zone` shows the UTC fields of `clock`. */
export function atClock(clock: Date, zone: Zone): GoTime {
  const guess = clock.getTime() - offsetOf(new GoTime(clock.getTime(), zone)) * 60_000;
  return new GoTime(clock.getTime() - offsetOf(new GoTime(guess, zone)) * 60_000, zone);
}
