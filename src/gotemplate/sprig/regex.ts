import type { Matcher, RE2JS } from 're2js';
import { oneLine, truncate } from '../../model/text.js';
import { COST, LIMITS, Mistake, checkListLength, checkTextLength, pastLimit } from '../limits.js';
import { fn, slow, typed, type Context, type FunctionTable } from '../functions.js';

/** Sprig's functions for regular expressions, on an engine that has Go's syntax and never backtracks without bound. */
export const REGEX: FunctionTable = {
  regexMatch: fn(
    ['string', 'string'],
    async (pattern, text, context) => (await findAll(pattern, text, 1, context)).length > 0,
  ),
  regexFind: fn(
    ['string', 'string'],
    async (pattern, text, context) => (await findAll(pattern, text, 1, context))[0]?.text ?? '',
  ),
  regexFindAll: typed(
    'string',
    fn(['string', 'string', 'int'], async (pattern, text, most, context) =>
      (await findAll(pattern, text, most, context)).map((match) => match.text),
    ),
  ),
  regexReplaceAll: fn(['string', 'string', 'string'], (pattern, text, replacement, context) =>
    replace(pattern, text, (matcher) => expand(replacement, matcher, context), context),
  ),
  regexReplaceAllLiteral: fn(['string', 'string', 'string'], (pattern, text, replacement, context) =>
    replace(pattern, text, () => replacement, context),
  ),
  regexSplit: typed('string', fn(['string', 'string', 'int'], split)),
  regexQuoteMeta: slow(fn(['string'], (text) => text.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&'))),
};

interface Match {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

async function compile(pattern: string, { patterns, budget }: Context): Promise<RE2JS> {
  const known = patterns.get(pattern);
  if (known) return known;
  if (pattern.length > LIMITS.patternLength) throw pastLimit('the length of the pattern', LIMITS.patternLength);
  const { RE2JS, RE2JSException } = await import('re2js');
  try {
    const compiled = budget.timed(() => RE2JS.compile(pattern));
    budget.spend(compiled.programSize() * COST.step * 10);
    patterns.set(pattern, compiled);
    return compiled;
  } catch (error) {
    throw error instanceof RE2JSException ? new Mistake(oneLine(truncate(error.message, 200))) : error;
  }
}

/** Stops at each match in turn. As in Go, an empty match right after another match does not count. */
function* matches(compiled: RE2JS, text: string, { budget }: Context): Iterable<Matcher> {
  budget.spend(compiled.programSize() * text.length * 5 + COST.step * 3);
  const matcher = compiled.matcher(text);
  let [from, lastEnd, count] = [0, -1, 0];
  while (from <= text.length && budget.timed(() => matcher.find(from))) {
    const [start, end] = [matcher.start(), matcher.end()];
    checkListLength(++count);
    budget.spend(COST.step);
    if (end !== lastEnd) yield matcher;
    lastEnd = end;
    from = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
  }
}

/** A negative `most` means all. */
async function findAll(pattern: string, text: string, most: number, context: Context): Promise<Match[]> {
  const compiled = await compile(pattern, context);
  const found: Match[] = [];
  for (const matcher of most === 0 ? [] : matches(compiled, text, context)) {
    if (found.push({ start: matcher.start(), end: matcher.end(), text: matcher.group() ?? '' }) === most) break;
  }
  return found;
}

async function replace(
  pattern: string,
  text: string,
  write: (matcher: Matcher) => string,
  context: Context,
): Promise<string> {
  let result = '';
  let end = 0;
  for (const matcher of matches(await compile(pattern, context), text, context)) {
    result += text.slice(end, matcher.start()) + write(matcher);
    end = matcher.end();
    checkTextLength(result.length);
  }
  return result + text.slice(end);
}

/** Fills in `$1`, `${1}`, `$name` and `$$`. A name is as long as it can be, so `$1x` is not `${1}x`. */
function expand(replacement: string, matcher: Matcher, { budget }: Context): string {
  budget.spend(replacement.length);
  return replacement.replace(/\$(?:\$|(\w+)|\{(\w+)\})/g, (_, bare?: string, braced?: string) => {
    const name = bare ?? braced;
    if (name === undefined) return '$';
    const named = Object.hasOwn(matcher.namedGroups, name) ? matcher.namedGroups[name] : undefined;
    const group = /^(0|[1-9]\d*)$/.test(name) ? Number(name) : named;
    const text =
      group !== undefined && group <= matcher.groupCount() ? (budget.timed(() => matcher.group(group)) ?? '') : '';
    budget.spend(COST.step + text.length);
    return text;
  });
}

async function split(pattern: string, text: string, most: number, context: Context): Promise<string[]> {
  const found = await findAll(pattern, text, most, context);
  if (most === 0) return [];
  if (pattern && !text) return [''];
  const parts: string[] = [];
  let last = { start: 0, end: 0 };
  for (const match of found) {
    if (parts.length === most - 1) break;
    if (match.end > 0) parts.push(text.slice(last.end, match.start));
    last = match;
  }
  return last.start === text.length ? parts : [...parts, text.slice(last.end)];
}
