import { truncate } from '../model/text.js';
import type { Token } from './lexer.js';
import { LIMITS, Mistake, pastLimit } from './limits.js';
import { characterCode, numberValue, unquote } from './literals.js';
import {
  TemplateError,
  type Branch,
  type Command,
  type Control,
  type Node,
  type Operand,
  type Pipeline,
  type Template,
} from './syntax.js';

const CONSTANTS = new Map([
  ['true', true],
  ['false', false],
  ['nil', null],
]);
const KEYWORDS = new Set(['block', 'break', 'continue', 'define', 'else', 'end', 'if', 'range', 'template', 'with']);

/** Parses Go's text/template with `[[ ]]`. `checkFunction` sees every function name, and throws to refuse it. */
export function parseTemplate(tokens: readonly Token[], checkFunction: (name: string, at: number) => void): Template {
  return new Parser(tokens, checkFunction).template();
}

/** What an action can see: variables, innermost block last, and whether it may break. */
interface Scope {
  readonly variables: Set<string>[];
  loops: number;
}

class Parser {
  private index = 0;
  private depth = 0;
  private scope: Scope = { variables: [new Set(['$'])], loops: 0 };
  private readonly definitions = new Map<string, readonly Node[]>();

  constructor(
    private readonly tokens: readonly Token[],
    private readonly checkFunction: (name: string, at: number) => void,
  ) {}

  template(): Template {
    const body = this.nodes();
    const stray = this.peek(1);
    if (this.peek().kind !== 'eof') throw new TemplateError(stray.at, `this "${stray.text}" belongs to no block`);
    return { body, definitions: this.definitions };
  }

  /** Up to the next `end` or `else`, which it leaves unread. */
  private nodes(): Node[] {
    const nodes: Node[] = [];
    while (this.peek().kind !== 'eof' && !this.opens('end') && !this.opens('else')) {
      const token = this.next();
      const node = token.kind === 'text' ? { kind: token.kind, text: token.text, at: token.at } : this.action(token);
      if (node) nodes.push(node);
    }
    return nodes;
  }

  private action({ at }: Token): Node | undefined {
    if (!KEYWORDS.has(this.peek().text)) return { kind: 'action', pipeline: this.pipeline(']]'), at };
    const keyword = this.next();
    const kind = keyword.text;
    if (kind === 'if' || kind === 'with' || kind === 'range') return this.nested(at, () => this.control(kind, keyword));
    if (kind === 'break' || kind === 'continue') {
      if (this.scope.loops === 0) throw new TemplateError(keyword.at, `"${kind}" is outside any range`);
      this.expect(']]');
      return { kind, at };
    }
    if (this.peek().kind !== 'string') throw this.unexpected(`a quoted name after "${kind}"`);
    const name = this.decode(this.next(), unquote);
    if (kind === 'define') {
      if (this.depth > 0) throw new TemplateError(keyword.at, '"define" cannot be inside another block');
      this.expect(']]');
      this.define(name, keyword);
      return undefined;
    }
    const pipeline = kind === 'template' && this.accept(']]') ? undefined : this.pipeline(']]');
    if (kind === 'block') this.define(name, keyword);
    return { kind: 'template', name, pipeline, at };
  }

  private control(kind: Control['kind'], keyword: Token): Control {
    this.scope.variables.push(new Set());
    const branches: [Branch, ...Branch[]] = [this.branch(kind)];
    let otherwise: Node[] = [];
    while (this.opens('else')) {
      this.index += 2;
      if (kind !== 'range' && this.accept(kind)) {
        branches.push(this.branch(kind));
        continue;
      }
      this.expect(']]');
      otherwise = this.nodes();
      break;
    }
    this.end(keyword);
    this.scope.variables.pop();
    return { kind, branches, otherwise, at: keyword.at };
  }

  private branch(kind: Control['kind']): Branch {
    const loops = kind === 'range' ? 1 : 0;
    const pipeline = this.pipeline(']]', 1 + loops);
    this.scope.loops += loops;
    const body = this.nodes();
    this.scope.loops -= loops;
    return { pipeline, body, at: pipeline.at };
  }

  private define(name: string, keyword: Token): void {
    const outer = this.scope;
    this.scope = { variables: [new Set(['$'])], loops: 0 };
    const body = this.nested(keyword.at, () => this.nodes());
    this.end(keyword);
    this.scope = outer;
    const earlier = this.definitions.get(name);
    if (earlier === undefined || isBlank(earlier)) this.definitions.set(name, body);
    else if (!isBlank(body)) throw new TemplateError(keyword.at, `the template ${shown(name)} is defined twice`);
  }

  private end(keyword: Token): void {
    if (this.peek().kind === 'eof') throw new TemplateError(keyword.at, `this "${keyword.text}" has no [[ end ]]`);
    this.next();
    this.expect('end');
    this.expect(']]');
  }

  private pipeline(closer: ']]' | ')', mostTargets = 1): Pipeline {
    const { at } = this.peek();
    const targets = this.targets(mostTargets);
    const declares = targets.length > 0 && this.next().text === ':=';
    for (const name of targets) this.scope.variables.at(-1)?.add(name);
    const commands = [this.command()];
    while (this.accept('|') && this.peek().text !== closer) {
      const command = this.command();
      if (command.head.kind === 'literal' || command.head.kind === 'dot') {
        throw new TemplateError(command.head.at, 'only a function can follow "|"');
      }
      commands.push(command);
    }
    this.expect(closer);
    return { targets, declares, commands, at };
  }

  /** Reads `$a` or `$a, $b` if `:=` or `=` follows. */
  private targets(most: number): string[] {
    const count = most > 1 && this.peek(1).text === ',' && this.peek(2).kind === 'variable' ? 2 : 1;
    const operator = this.peek(2 * count - 1);
    if (this.peek().kind !== 'variable' || operator.kind !== 'mark' || !operator.text.endsWith('=')) return [];
    const first = this.next().text;
    return this.accept(',') ? [first, this.next().text] : [first];
  }

  private command(): Command {
    const head = this.operand();
    const args: Operand[] = [];
    while (!['|', ')', ']]'].includes(this.peek().text)) {
      if (!this.peek().spaced) throw this.unexpected('a space');
      args.push(this.operand());
    }
    return { head, args };
  }

  private operand(): Operand {
    const { at } = this.peek();
    const bare = isField(this.peek());
    const of: Operand = bare ? { kind: 'dot', at } : this.term();
    const names = bare ? [this.next().text.slice(1)] : [];
    while (isField(this.peek()) && !this.peek().spaced) {
      if (of.kind === 'literal' || (of.kind === 'dot' && !bare)) throw this.unexpected('a space');
      names.push(this.next().text.slice(1));
    }
    return names.length > 0 ? { kind: 'fields', of, names, at } : of;
  }

  private term(): Operand {
    const token = this.peek();
    const { kind, text, at } = token;
    if (this.accept('(')) return { kind: 'group', pipeline: this.nested(at, () => this.pipeline(')')), at };
    if (kind === 'mark' || kind === 'close' || KEYWORDS.has(text)) throw this.unexpected('a value');
    this.next();
    if (kind === 'field') return { kind: 'dot', at };
    if (kind === 'variable') {
      if (this.scope.variables.some((names) => names.has(text))) return { kind, name: text, at };
      throw new TemplateError(at, `the variable ${shown(text)} is not declared here`, 'Declare it with ":=" first.');
    }
    if (kind !== 'word') {
      const read = kind === 'string' ? unquote : kind === 'number' ? numberValue : characterCode;
      return { kind: 'literal', value: this.decode<string | bigint | number>(token, read), at };
    }
    const constant = CONSTANTS.get(text);
    if (constant !== undefined) return { kind: 'literal', value: constant, at };
    this.checkFunction(text, at);
    return { kind: 'function', name: text, at };
  }

  private decode<T>(token: Token, read: (text: string) => T): T {
    try {
      return read(token.text);
    } catch (error) {
      throw error instanceof Mistake ? new TemplateError(token.at, error.message) : error;
    }
  }

  private nested<T>(at: number, parse: () => T): T {
    if (++this.depth > LIMITS.nesting) throw new TemplateError(at, pastLimit('the nesting', LIMITS.nesting).message);
    const result = parse();
    this.depth--;
    return result;
  }

  private peek(ahead = 0): Token {
    return this.tokens[this.index + ahead] ?? { kind: 'eof', text: '', at: 0, spaced: false };
  }

  private next(): Token {
    const token = this.peek();
    this.index++;
    return token;
  }

  private opens(keyword: string): boolean {
    return this.peek().kind === 'open' && this.peek(1).text === keyword;
  }

  private accept(text: string): boolean {
    const found = this.peek().text === text;
    if (found) this.index++;
    return found;
  }

  private expect(text: string): void {
    if (!this.accept(text)) throw this.unexpected(`"${text}"`);
  }

  private unexpected(wanted: string): TemplateError {
    return new TemplateError(this.peek().at, `expected ${wanted}, but found ${shown(this.peek().text)}`);
  }
}

function isField({ kind, text }: Token): boolean {
  return kind === 'field' && text !== '.';
}

export function isBlank(body: readonly Node[]): boolean {
  return body.every((node) => node.kind === 'text' && node.text.trim() === '');
}

function shown(text: string): string {
  return JSON.stringify(truncate(text, 60));
}
