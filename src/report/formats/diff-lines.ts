import { diff } from 'json-diff';
import type { Change } from '../../model/report.js';
import { oneLine, plural, truncate } from '../../model/text.js';

export interface DiffLine {
  /** `~`: an edit, told on this line or the following ones. */
  readonly sign: '+' | '-' | '~' | ' ';
  /** Free of control characters. */
  readonly text: string;
}

const SIGNS = { added: '+', removed: '-', edited: '~' } as const;
const CONTEXT = 2;
const LONGEST_LINE = 400;
/** Matching lines up takes quadratic time. Past this many, what lies between the first and last edit is shown whole. */
const MOST_LINES_MATCHED = 1500;

/** Changes as the lines of a diff, at most `limit` and one that counts the rest. */
export function diffLines(changes: readonly Change[], limit = Infinity): DiffLine[] {
  const lines = changes.flatMap((change): DiffLine[] => {
    const sign = SIGNS[change.kind];
    const path = oneLine(change.path);
    if (isMultiLine(change)) {
      return [{ sign, text: `${path}:` }, ...valueDiff(change).map((line) => ({ ...line, text: `    ${line.text}` }))];
    }
    const values = [change.old, change.new].flatMap((value) => (value === null ? [] : [valueText(value)]));
    return [{ sign, text: values.length > 0 ? `${path}: ${values.join(' → ')}` : path }];
  });
  if (lines.length <= limit) return lines;
  return [...lines.slice(0, limit), { sign: ' ', text: `… ${plural(lines.length - limit, 'more line')}` }];
}

export function isMultiLine(change: Change): boolean {
  return [change.old, change.new].some((value) => value?.includes('\n'));
}

/** A one-line value, quoted where it would otherwise be invisible. */
export function valueText(value: string): string {
  return value === '' || value !== value.trim() ? `"${printable(value)}"` : printable(value);
}

/** The lines that differ between the two sides of a change, with a little context. */
export function valueDiff(change: Change): DiffLine[] {
  const [before, after] = [change.old?.replace(/\n$/, ''), change.new?.replace(/\n$/, '')];
  // A final newline counts as a line only where it is all that differs.
  const sides = before === after ? [change.old, change.new] : [before, after];
  const lines = matchLines(sides[0]?.split('\n') ?? [], sides[1]?.split('\n') ?? []);
  const isNear = (index: number): boolean =>
    lines.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).some(({ sign }) => sign !== ' ');
  return lines.flatMap(({ sign, text }, index): DiffLine[] => {
    if (isNear(index)) return [{ sign, text: printable(text) }];
    return index === 0 || isNear(index - 1) ? [{ sign: ' ', text: '…' }] : [];
  });
}

function matchLines(before: readonly string[], after: readonly string[]): DiffLine[] {
  const shortest = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const signed = (sign: DiffLine['sign'], texts: readonly string[]): DiffLine[] =>
    texts.map((text) => ({ sign, text }));
  const [removed, added] = [before.slice(head, before.length - tail), after.slice(head, after.length - tail)];
  const middle =
    removed.length + added.length > MOST_LINES_MATCHED
      ? [...signed('-', removed), ...signed('+', added)]
      : matchMiddle(removed, added);
  return [...signed(' ', before.slice(0, head)), ...middle, ...signed(' ', before.slice(before.length - tail))];
}

function matchMiddle(before: readonly string[], after: readonly string[]): DiffLine[] {
  // json-diff looks strings up in plain objects, where a line such as "constructor" is always found.
  const guarded = (lines: readonly string[]): string[] => lines.map((line) => `|${line}`);
  const steps = diff(guarded(before), guarded(after), { full: true }) as [DiffLine['sign'], string][];
  return steps.map(([sign, text]) => ({ sign, text: text.slice(1) }));
}

/** Like `oneLine`, but keeps the indentation. */
function printable(line: string): string {
  return oneLine(`|${truncate(line, LONGEST_LINE).replaceAll('\t', '  ').replaceAll('\r', '\u240d')}|`).slice(1, -1);
}
