import type { Position } from '../model/errors.js';
import { lineAndColumn } from '../model/position.js';
import { type Token, tokenize } from './lexer.js';
import { type Budget, COST, LIMITS, pastLimit } from './limits.js';
import { isBlank, parseTemplate } from './parser.js';
import { type Node, type Template, TemplateError } from './syntax.js';

export interface TemplateSource {
  readonly source: string;
  /** The template's name in messages. */
  readonly file: string;
  /** What `template` calls the file as a whole. */
  readonly name?: string;
}

type CheckFunction = Parameters<typeof parseTemplate>[1];

interface Parsed extends Template {
  readonly start: number;
  readonly tokens: number;
  /** Where it first names each function. */
  readonly functions: ReadonlyMap<string, number>;
}

/** Parsed files, for renders that have the same ones in the same order. */
export class ParsedFiles {
  private readonly bySource = new Map<string, Parsed>();
  private room = 100_000;

  find(source: string, start: number): Parsed | undefined {
    const found = this.bySource.get(source);
    return found?.start === start ? found : undefined;
  }

  keep(source: string, parsed: Parsed): void {
    if (parsed.tokens > this.room) return;
    this.room -= parsed.tokens;
    this.bySource.set(source, parsed);
  }
}

/** The files of one render. Their offsets run on from one file to the next, so that an offset also tells the file. */
export class Sources {
  readonly definitions = new Map<string, readonly Node[]>();
  private readonly files: (TemplateSource & { readonly start: number })[] = [];
  private length = 0;
  private tokens = 0;

  constructor(
    private readonly checkFunction: CheckFunction,
    private readonly budget: Budget,
    private readonly parsed?: ParsedFiles,
  ) {}

  /** Its definitions replace those of earlier files. */
  add(file: TemplateSource): Template {
    const start = this.length + this.files.length;
    this.files.push({ file: file.file, source: file.source, start });
    if ((this.length += file.source.length) > LIMITS.sourceLength) {
      throw new TemplateError(start, pastLimit('the length of the template', LIMITS.sourceLength).message);
    }
    const { body, definitions } = this.parse(file.source, start);
    if (file.name !== undefined) this.definitions.set(file.name, body);
    for (const [name, nodes] of definitions) {
      if (!isBlank(nodes) || !this.definitions.has(name)) this.definitions.set(name, nodes);
    }
    return { body, definitions: this.definitions };
  }

  /** Where the last file starts. */
  get lastStart(): number {
    return this.files.at(-1)?.start ?? 0;
  }

  position(offset: number): Position {
    const { file = '', source = '', start = 0 } = this.files.findLast((one) => one.start <= offset) ?? {};
    return { file, ...lineAndColumn(source, offset - start) };
  }

  private parse(source: string, start: number): Template {
    const known = this.parsed?.find(source, start);
    if (known && this.tokens + known.tokens <= LIMITS.tokens) {
      this.tokens += known.tokens;
      this.budget.charge((known.definitions.size + known.functions.size) * COST.element);
      for (const [name, at] of known.functions) this.checkFunction(name, at);
      return known;
    }
    const [tokens, functions] = [this.tokenize(source, start), new Map<string, number>()];
    const template = parseTemplate(tokens, (name, at) => {
      this.checkFunction(name, at);
      if (!functions.has(name)) functions.set(name, at);
    });
    this.parsed?.keep(source, { ...template, start, tokens: tokens.length, functions });
    return template;
  }

  private tokenize(source: string, start: number): Token[] {
    try {
      const tokens = tokenize(source);
      if (start > 0 && this.tokens + tokens.length > LIMITS.tokens) {
        throw new TemplateError(0, pastLimit('the number of tokens', LIMITS.tokens).message);
      }
      this.tokens += tokens.length;
      this.budget.charge(tokens.length * COST.token);
      return start === 0
        ? tokens
        : tokens.map(({ kind, text, at, spaced }) => ({ kind, text, at: at + start, spaced }));
    } catch (error) {
      throw error instanceof TemplateError ? new TemplateError(error.at + start, error.message, error.hint) : error;
    }
  }
}
