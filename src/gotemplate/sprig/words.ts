import { checkTextLength, COST } from '../limits.js';
import { sliceBytes } from '../values.js';
import { fn, slow, type FunctionTable } from '../functions.js';
import { lower, upper } from './strings.js';

const ELLIPSIS = '...';

const CASES: FunctionTable = {
  title: fn(['string'], (text) => text.replace(/(?<=^|\s|[^\w\P{ASCII}])\p{Ll}/gu, upper)),
  untitle: fn(['string'], (text) => text.replace(/(?<=^|\s)\p{Lu}/gu, lower)),
  swapcase: fn(['string'], (text) =>
    text.replace(/\p{L}/gu, (letter) => (letter === upper(letter) ? lower(letter) : upper(letter))),
  ),
  initials: fn(['string'], (text) => (text.match(/(?<=^|\s)\S/gu) ?? []).join('')),
  snakecase: fn(['string'], (text) => separateWords(text, '_')),
  kebabcase: fn(['string'], (text) => separateWords(text, '-')),
  camelcase: fn(['string'], (text) =>
    text.replace(/([-_\s]*)([^-_\s]*)/g, (_, gap: string, word: string, at: number) => {
      const [first = '', ...rest] = word;
      return (at === 0 || !word ? gap : gap.slice(0, -1)) + upper(first) + lower(rest.join(''));
    }),
  ),
};

/** Sprig's functions that see a string as words. */
export const WORDS: FunctionTable = {
  ...Object.fromEntries(Object.entries(CASES).map(([name, callee]) => [name, slow(callee, COST.word)])),
  abbrev: fn(['int', 'string'], (width, text) => (width < 4 ? text : abbreviate(text, width))),
  abbrevboth: fn(['int', 'int', 'string'], abbreviateBoth),
  wrap: slow(fn(['int', 'string'], (width, text) => wrap(text, { width, newline: '\n', cutWords: false }))),
  wrapWith: slow(
    fn(['int', 'string', 'string'], (width, newline, text) =>
      wrap(text, { width, newline: newline || '\n', cutWords: true }),
    ),
  ),
};

/** Words start as in "first|Name", "HTTP|Server" and "wait|2m3s". */
const WORD_START =
  /(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|(?<=\p{L})(?=\d{1,20}\p{Ll})(?<!\d\p{Ll}{1,20})/gu;

function separateWords(text: string, separator: string): string {
  return lower(text.replace(WORD_START, separator).replace(/[-_\s]/g, separator));
}

function abbreviate(text: string, width: number): string {
  return Buffer.byteLength(text) <= width ? text : sliceBytes(text, 0, width - ELLIPSIS.length) + ELLIPSIS;
}

function abbreviateBoth(left: number, width: number, text: string): string {
  const length = Buffer.byteLength(text);
  if (width < 4 || (left > 0 && width < 7) || length <= width) return text;
  const room = width - ELLIPSIS.length;
  const start = Math.min(left, length - room);
  if (start <= 4) return abbreviate(text, width);
  return ELLIPSIS + abbreviate(sliceBytes(text, start), room);
}

function wrap(text: string, options: { width: number; newline: string; cutWords: boolean }): string {
  const width = Math.max(1, options.width);
  const lines: string[] = [];
  let start = 0;
  while (text.length - start > width) {
    if (text[start] === ' ') {
      start++;
      continue;
    }
    const lastSpace = text.slice(start, start + width + 1).lastIndexOf(' ');
    const cut = lastSpace < 0 && options.cutWords;
    const end = lastSpace >= 0 ? start + lastSpace : cut ? start + width : text.indexOf(' ', start + width);
    if (end < 0) break;
    lines.push(text.slice(start, end));
    start = cut ? end : end + 1;
  }
  checkTextLength(text.length + lines.length * options.newline.length);
  return [...lines, text.slice(start)].join(options.newline);
}
