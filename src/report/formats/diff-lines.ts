import { diffArrays } from 'diff';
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
/** Matching takes a step for each line and edit. Past this many steps or edits, both sides are shown whole. */
const MOST_STEPS = 20_000_000;
const MOST_EDITS = 1000;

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
  if (lines.every(({ sign }) => sign === ' ')) return [{ sign: '~', text: 'the change is in text that is masked' }];
  const isNear = (index: number): boolean =>
    lines.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).some(({ sign }) => sign !== ' ');
  return lines.flatMap(({ sign, text }, index): DiffLine[] => {
    if (isNear(index)) return [{ sign, text: printable(text) }];
    return index === 0 || isNear(index - 1) ? [{ sign: ' ', text: '…' }] : [];
  });
}

function matchLines(before: string[], after: string[]): DiffLine[] {
  const maxEditLength = Math.min(MOST_EDITS, Math.floor(MOST_STEPS / (before.length + after.length + 1)));
  const runs = diffArrays(before, after, { maxEditLength });
  if (!runs) return [...signed('-', before), ...signed('+', after)];
  return runs.flatMap(({ added, removed, value }) => signed(added ? '+' : removed ? '-' : ' ', value));
}

function signed(sign: DiffLine['sign'], texts: readonly string[]): DiffLine[] {
  return texts.map((text) => ({ sign, text }));
}

/** Like `oneLine`, but keeps the indentation. */
function printable(line: string): string {
  return oneLine(`|${truncate(line, LONGEST_LINE).replaceAll('\t', '  ').replaceAll('\r', '\u240d')}|`).slice(1, -1);
}
