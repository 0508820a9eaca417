/** Makes what a task printed fit to show: whole lines, masked, that cannot steer a terminal. */
import type { Finder, Span } from '../model/escapes.js';
import { MASK, redact, type Redacted } from '../model/secrets.js';
import type { Redactor } from './redactor.js';
import { scrub } from '../model/secret-shapes.js';

const LONGEST_LINE = 16_384;
/** The end of a line that was cut may be the start of a secret, which masking would not know. */
const UNSAFE_END = 8192;

/** Colours, cursor movements, titles and links. */
// eslint-disable-next-line no-control-regex
const SEQUENCE = /\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b]{0,2048}(?:\x07|\x1b\\))/g;
const STEERING = /(?!\t)[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** Takes one log piece by piece. A secret can span two pieces, so a line is given out only once it is whole. */
export class LineReader {
  private pending = '';
  private isInKey = false;

  /** If the log `isCut`, its first line may be the second half of a secret, and is dropped. */
  constructor(private isCut: boolean) {}

  /** The lines that `text` completes, not yet masked. */
  take(text: string): string[] {
    const lines = (this.pending + text).split('\n').map((line) => line.slice(0, LONGEST_LINE + 1));
    this.pending = lines.pop() ?? '';
    if (this.isCut && lines.shift() !== undefined) this.isCut = false;
    return lines.map((line) => this.withoutKey(line));
  }

  /** A last line that has no line break. */
  rest(): string[] {
    return this.pending === '' ? [] : this.take('\n');
  }

  private withoutKey(line: string): string {
    const isBody = this.isInKey && /(^|\s)[A-Za-z\d+/=]+\s?$|^\s*$|^(Proc-Type|DEK-Info):/.test(line.slice(-200));
    this.isInKey = isBody || /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----\s?$/.test(line);
    return isBody ? MASK : line;
  }
}

/** The line as a terminal would show it. */
export function printable(line: string): string {
  return line.replace(/\r$/, '').replace(SEQUENCE, '').replaceAll('\r', ' ').replace(STEERING, '\ufffd');
}

export function shownLine(line: string, mask: Redactor, findExcerpts?: Finder): Redacted {
  // A value may hold what is not printable, or have a colour in its middle, so it is looked for before and after.
  const masked = mask(scrub(mask(printable(mask(line.replace(/\r$/, ''))))));
  const plain = printable(line);
  const spans = findExcerpts?.(plain) ?? [];
  const shown = spans.length === 0 ? masked : redact(plain, [], [...spans, ...maskedParts(plain, masked)]);
  return line.length > LONGEST_LINE ? redact(`${shown.slice(0, -UNSAFE_END)}…`, []) : shown;
}

/**
 * Where `masked` has lost some of `plain`. Each kind of masking must see the line whole: an excerpt can be the name that marks
 * another value as a secret, and a pattern can cut an excerpt in two. A text between two masks stays if it has only one place.
 */
function maskedParts(plain: string, masked: string): Span[] {
  if (masked === plain) return [];
  const [head = '', ...kept] = masked.split(MASK);
  const tail = kept.pop() ?? '';
  const end = plain.length - tail.length;
  if (!plain.startsWith(head) || !plain.endsWith(tail) || head.length >= end) return [[0, plain.length]];
  const spans: Span[] = [];
  let from = head.length;
  for (const text of kept) {
    const at = plain.indexOf(text, from + 1);
    if (at < 0 || at !== plain.lastIndexOf(text, end - text.length - 1)) continue;
    spans.push([from, at]);
    from = at + text.length;
  }
  return [...spans, [from, end]];
}
