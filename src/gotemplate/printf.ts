import { format, show } from './format.js';
import { COST, checkTextLength, type Budget } from './limits.js';
import { plain, typeName, weigh, type GoValue } from './values.js';

const DIRECTIVE = /%([-+# 0]*)(?:(?:\[(\d+)\])?(\*)|(\d+))?(\.(?:(?:\[(\d+)\])?(\*)|(\d*)))?(?:\[(\d+)\])?([^]?)/gu;
/** Go's own bound on a width or precision. */
const WIDEST = 1_000_000;

/** Go's Sprintf. As there, a directive that does not fit its operand is described in the output and is no error. */
export function sprintf(layout: string, values: readonly GoValue[], budget: Budget): string {
  const operands = new Operands(values);
  let result = '';
  let end = 0;
  for (const match of layout.matchAll(DIRECTIVE)) {
    const text = formatDirective(match, operands, budget);
    result += layout.slice(end, match.index) + text;
    end = match.index + match[0].length;
    checkTextLength(result.length);
    budget.spend(COST.step + text.length);
  }
  return result + layout.slice(end) + operands.extra();
}

function formatDirective(match: RegExpExecArray, operands: Operands, budget: Budget): string {
  const [
    ,
    flags = '',
    widthIndex,
    widthStar,
    widthDigits,
    dot,
    precisionIndex,
    precisionStar,
    precisionDigits,
    index,
    verb,
  ] = match;
  let notes = '';
  let width = widthDigits === undefined ? undefined : Number(widthDigits);
  let precision = dot === undefined ? undefined : Number(precisionDigits ?? 0);
  if (!verb || Math.max(width ?? 0, precision ?? 0) > WIDEST) return '%!(NOVERB)';
  if (widthStar) {
    width = operands.size(widthIndex);
    if (width === undefined) notes += '%!(BADWIDTH)';
  }
  if (precisionStar) {
    precision = operands.size(precisionIndex);
    if (precision !== undefined && precision < 0) precision = undefined;
    if (precision === undefined) notes += '%!(BADPREC)';
  }
  if (verb === '%') return `${notes}%`;
  if (!operands.seek(index)) return `${notes}%!${verb}(BADINDEX)`;
  if (operands.exhausted) return `${notes}%!${verb}(MISSING)`;
  const left = width !== undefined && width < 0 ? '-' : '';
  const value = operands.take();
  // One operand can be printed any number of times.
  const isPlain = 'sv'.includes(verb) && precision === undefined && !flags.includes('#');
  weigh(value, budget, isPlain ? { perCharacter: 0 } : { perCharacter: COST.character, perFloat: COST.exactFloat });
  return notes + format(value, { verb, flags: flags + left, width: width && Math.abs(width), precision });
}

class Operands {
  private next = 0;
  private reordered = false;

  constructor(private readonly values: readonly GoValue[]) {}

  get exhausted(): boolean {
    return this.next >= this.values.length;
  }

  /** Goes to the operand that `[n]` names, if the directive has one. False if there is no such operand. */
  seek(index: string | undefined): boolean {
    if (index === undefined) return true;
    this.reordered = true;
    const exists = Number(index) >= 1 && Number(index) <= this.values.length;
    if (exists) this.next = Number(index) - 1;
    return exists;
  }

  take(): GoValue {
    return this.values[this.next++];
  }

  /** The operand of a `*`. */
  size(index: string | undefined): number | undefined {
    const value = this.seek(index) ? plain(this.take()) : undefined;
    return typeof value === 'bigint' && Math.abs(Number(value)) <= WIDEST ? Number(value) : undefined;
  }

  extra(): string {
    if (this.reordered || this.exhausted) return '';
    const rest = this.values
      .slice(this.next)
      .map((value) => (value == null ? '<nil>' : `${typeName(value)}=${show(value)}`));
    return `%!(EXTRA ${rest.join(', ')})`;
  }
}
