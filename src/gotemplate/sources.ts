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

/** The files of one render. Their offsets run on from one file to the next, so that an offset also tells the file. */
export class Sources {
  readonly definitions = new Map<string, readonly Node[]>();
  private readonly files: (TemplateSource & { readonly start: number })[] = [];
  private length = 0;
  private tokens = 0;

  constructor(
    private readonly checkFunction: CheckFunction,
    private readonly budget: Budget,
  ) {}

  /** Its definitions replace those of earlier files. */
  add(file: TemplateSource): Template {
    const start = this.length + this.files.length;
    this.files.push({ file: file.file, source: file.source, start });
    if ((this.length += file.source.length) > LIMITS.sourceLength) {
      throw new TemplateError(start, pastLimit('the length of the template', LIMITS.sourceLength).message);
    }
    const { body, definitions } = parseTemplate(this.tokenize(file.source, start), this.checkFunction);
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
