/** A word, or a number with its dots: `10.0.0.7` is not public because `10`, `0` and `7` are. */
const WORD = /[\p{L}\p{N}]+(?:\.\p{N}[\p{L}\p{N}]*)*/gu;
const SIGNS = /[^\p{L}\p{N}\s]+/gu;
/** What joins the values of variables, as in `"${var.host}:${var.port}/"`. */
const JOINER = /^["'=:/.,;_@()[\]{}-]{1,3}$/;
/** Most jobs ask little, and searching the texts is then cheaper than listing their words. */
const MOST_SEARCHES = 20;
/** The lines of a longer text are looked up whole, which costs far less than word by word. */
const LONG_TEXT = 64 * 1024;
/** It bounds the time and memory that large files take. Beyond it, only whole lines are known. */
const MOST_INDEXED = 512 * 1024;

const INTERPOLATION = /\$\{[^{}\n]{0,200}\}|\[\[[^[\n]{0,200}?\]\]/g;
/** A letter that stands for any one of them. */
const HOLE = '\ua66e';

interface Index {
  readonly words: ReadonlySet<string>;
  /** Each pair of neighbouring words, with what is between them. */
  readonly joints: ReadonlySet<string>;
  readonly signs: string;
}

/** The text of the repository, as far as one job draws on it. Whoever can read a report can read this too. */
export class PublicText {
  private searches = 0;
  private index: Index | undefined;
  private longLines: ReadonlySet<string> | undefined;

  /** A function is called once a text is asked about, which for most jobs is never. */
  constructor(private source: readonly string[] | (() => readonly string[])) {}

  private get texts(): readonly string[] {
    return typeof this.source === 'function' ? (this.source = this.source()) : this.source;
  }

  with(more: readonly string[]): PublicText {
    return more.length === 0 ? this : new PublicText(() => [...this.texts, ...more]);
  }

  /** Whether the line stands in the texts: whole, or in pieces that meet where a variable is put into a string. */
  has(line: string): boolean {
    if (line === '' || (this.longLines ??= longLinesOf(this.texts)).has(line.trim())) return true;
    if (!this.index && this.searches++ < MOST_SEARCHES && this.isQuoted(line)) return true;
    const { words, joints, signs } = (this.index ??= indexOf(this.texts));
    for (const [before, gap, word] of wordsOf(line)) {
      const ways = [before, HOLE].flatMap((left) => [left + gap + word, left + gap + HOLE]);
      if (!words.has(word) || (before !== '' && !ways.some((joint) => joints.has(joint)))) return false;
    }
    return (line.match(SIGNS) ?? []).every((run) => JOINER.test(run) || signs.includes(run));
  }

  /** Whether the characters stand in a row anywhere, be it inside a word. */
  includes(piece: string): boolean {
    return this.texts.some((text) => text.includes(piece));
  }

  private isQuoted(line: string): boolean {
    const quoted = `"${line}"`;
    return this.texts.some((text) => text.includes(quoted));
  }
}

function longLinesOf(texts: readonly string[]): Set<string> {
  const lines = new Set<string>();
  for (const text of new Set(texts.filter(({ length }) => length > LONG_TEXT))) {
    for (const line of text.split('\n')) lines.add(line.trim());
  }
  return lines;
}

function indexOf(texts: readonly string[]): Index {
  const [words, joints, signs] = [new Set<string>(), new Set<string>(), new Set<string>()];
  let room = MOST_INDEXED;
  // Shortest first, so that a large included file does not crowd out the job file and its variables.
  for (const whole of [...new Set(texts)].sort((a, b) => a.length - b.length)) {
    const written = whole.length <= room ? whole : whole.slice(0, Math.max(0, whole.lastIndexOf('\n', room)));
    room -= written.length;
    const meant = written.replace(/\\[nrt]/g, ' ').replace(/\\(["\\])|[$%]([$%]\{)/g, '$1$2');
    for (const text of new Set([written, meant, meant.replace(INTERPOLATION, HOLE)])) {
      for (const [before, gap, word] of wordsOf(text)) {
        words.add(word);
        joints.add(before + gap + word);
      }
      for (const [run] of text.matchAll(SIGNS)) signs.add(run);
    }
  }
  return { words, joints, signs: [...signs].join(' ') };
}

/** Each word, with the one before it and what is between them. */
function* wordsOf(text: string): Generator<[before: string, gap: string, word: string]> {
  let [before, end] = ['', 0];
  for (const { 0: word, index } of text.matchAll(WORD)) {
    yield [before, text.slice(end, index).replace(/\s+/g, ' '), word];
    [before, end] = [word, index + word.length];
  }
}

/** Every key, string and number in a value. */
export function textsIn(value: unknown): string[] {
  const texts: string[] = [];
  const visit = (inner: unknown): void => {
    if (typeof inner === 'string' || typeof inner === 'number') texts.push(String(inner));
    else if (Array.isArray(inner)) inner.forEach(visit);
    else if (typeof inner === 'object' && inner !== null) Object.entries(inner).forEach(visit);
  };
  visit(value);
  return texts;
}
