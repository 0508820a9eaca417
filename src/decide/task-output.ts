/** Makes what a task printed fit to show: whole lines, masked, that cannot steer a terminal. */
import { findRuns, type Span } from '../model/secret-search.js';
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
const SECRET_SETTING = /(?:pass|secret|token|credential|key|auth)\w{0,40}["']? {0,3}[=:] {0,3}(?:"[^"]*|'[^']*|\S*)/gi;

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

/** A run can end in a name such as `password=`, or a little past it, where the task has printed another value. */
export function withoutRuns(text: string, runs: ReadonlySet<string>, secrets: readonly string[]): string {
  const settings = [...text.matchAll(SECRET_SETTING)].map(({ index, 0: { length } }): Span => [index, index + length]);
  let [kept, from] = ['', 0];
  for (const [start, end] of findRuns(text, runs, secrets)) {
    const cut = settings.find(([first, last]) => first < end && end < last);
    if (start >= from) kept += text.slice(from, text[start] === ' ' ? start + 1 : start) + MASK;
    from = Math.max(from, cut?.[1] ?? (text[end - 1] === ' ' ? end - 1 : end));
  }
  return kept + text.slice(from);
}

export function shownLine(line: string, mask: Redactor): Redacted {
  // A value may hold what is taken out here, or have a colour in its middle, so it is looked for before and after.
  const plain = mask(line.replace(/\r$/, '')).replace(SEQUENCE, '').replaceAll('\r', ' ').replace(STEERING, '\ufffd');
  const masked = mask(scrub(mask(plain)));
  return line.length > LONGEST_LINE ? redact(`${masked.slice(0, -UNSAFE_END)}…`, []) : masked;
}
