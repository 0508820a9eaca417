import { tidy } from '../toml/parse.js';

export type KeyPath = readonly PropertyKey[];

/** A comment, a string of any of the four kinds, a bare word, or one other character. */
const TOKEN = /#.*|"""(?:\\[^]|[^\\])*?"{3,5}|'''[^]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|[\w-]+|[^ \t]/g;

interface Token {
  readonly text: string;
  readonly line: number;
}

/**
 * The line of a valid TOML document on which `path` is written, or else that of the nearest thing around it.
 * The parser keeps no positions, so this goes over the text again; it runs only to word an error or a warning.
 */
export function lineFinder(text: string): (path: KeyPath) => number | undefined {
  let lines: ReadonlyMap<string, number> | undefined;
  return (path) => {
    lines ??= new KeyScanner(tidy(text)).scan();
    for (let length = path.length; length > 0; length--) {
      const line = lines.get(path.slice(0, length).join('\0'));
      if (line !== undefined) return line;
    }
    return undefined;
  };
}

class KeyScanner {
  /** In reverse, so that the next one is the last. */
  readonly #tokens: Token[] = [];
  readonly #lines = new Map<string, number>();
  /** The index of the latest table in each array of tables. */
  readonly #latest = new Map<string, number>();

  constructor(source: string) {
    let line = 1;
    for (const [text] of source.matchAll(TOKEN)) {
      if (!text.startsWith('#')) this.#tokens.push({ text, line });
      line += text.split('\n').length - 1;
    }
    this.#tokens.reverse();
  }

  scan(): ReadonlyMap<string, number> {
    let table: KeyPath = [];
    while (this.#tokens.length > 0) {
      if (this.#take('\n') || this.#take(']')) continue;
      if (this.#take('[')) table = this.#header();
      else this.#pair(table);
    }
    return this.#lines;
  }

  #header(): KeyPath {
    const isArray = this.#take('[');
    const path: PropertyKey[] = [];
    const keys = this.#keys();
    for (const key of keys) {
      this.#note([...path, key.text], key.line);
      path.push(key.text);
      const id = path.join('\0');
      if (isArray && key === keys.at(-1)) this.#latest.set(id, (this.#latest.get(id) ?? -1) + 1);
      const index = this.#latest.get(id);
      if (index !== undefined) path.push(index);
      this.#note(path, key.line);
    }
    return path;
  }

  #pair(table: KeyPath): void {
    const path = [...table];
    for (const key of this.#keys()) {
      path.push(key.text);
      this.#note(path, key.line);
    }
    this.#take('=');
    this.#value(path);
  }

  #value(path: KeyPath): void {
    const close = this.#take('[') ? ']' : this.#take('{') ? '}' : undefined;
    if (!close) {
      do this.#tokens.pop();
      while (!/^[\n,\]}]/.test(this.#tokens.at(-1)?.text ?? '\n'));
      return;
    }
    for (let index = 0, next = this.#tokens.at(-1); next && !this.#take(close); next = this.#tokens.at(-1)) {
      if (this.#take('\n') || this.#take(',')) continue;
      if (close === '}') this.#pair(path);
      else {
        this.#note([...path, index], next.line);
        this.#value([...path, index++]);
      }
    }
  }

  /** The parts of a dotted key. */
  #keys(): Token[] {
    const keys: Token[] = [];
    do {
      const token = this.#tokens.pop();
      if (token) keys.push({ ...token, text: token.text.replace(/^["']|["']$/g, '') });
    } while (this.#take('.'));
    return keys;
  }

  #take(text: string): boolean {
    return this.#tokens.at(-1)?.text === text && this.#tokens.pop() !== undefined;
  }

  #note(path: KeyPath, line: number): void {
    const id = path.join('\0');
    if (!this.#lines.has(id)) this.#lines.set(id, line);
  }
}
