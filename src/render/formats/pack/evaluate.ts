/** Has Nomad work out the values that are not written out, such as `60 * 5`, by parsing a job that holds only them. */
import { FileError, type Position } from '../../../model/errors.js';
import { type JobParser, ParseError } from '../../../model/parse.js';
import type { Value, Variables } from '../../../model/project.js';
import type { Trace } from '../../inputs.js';
import { toHcl } from '../../hcl/literal.js';
import { scan, type Token } from '../../hcl/scan.js';
import { counted, LIMITS } from '../../limits.js';
import { memoize } from '../../memory.js';
import type { World } from '../../world.js';

const KEYWORDS = ['true', 'false', 'null', 'for', 'in', 'if', 'else', 'endif', 'endfor'];

/** The jobs of a pack share their variables. */
const answers = new WeakMap<World, Map<string, Promise<Value>>>();

export interface Expression {
  readonly hcl: string;
  readonly position: Position;
  /** What messages call it. */
  readonly label: string;
  /** Whether Nomad's complaint may be repeated. It can quote a piece of the text. */
  readonly isPublic: boolean;
}

export class Evaluator {
  private calls = 0;

  constructor(
    private readonly trace: Trace,
    private readonly parse: JobParser,
    private readonly region: string,
  ) {}

  /** As in Nomad Pack, a value may use operators and `for`, but no function and no other variable. */
  async value(expression: Expression): Promise<Value> {
    const { tokens, error } = scan(`${expression.hcl}\n`);
    if (error || tokens.every(({ kind }) => kind === 'newline') || refersToSomething(tokens)) {
      const hint = "Put a text in quotes, and write $${ for ${. A pack's values can use no function and no variable.";
      throw new FileError(expression.position, `${expression.label} is not a plain value`, hint);
    }
    return this.ask(expression, {});
  }

  async ask({ hcl, position, label, isPublic }: Expression, variables: Variables): Promise<Value> {
    const { trace, region } = this;
    if (++this.calls > LIMITS.pathRounds) {
      const problem = `the pack has more than the limit of ${counted(LIMITS.pathRounds, 'expressions and validations')}`;
      throw new FileError(position, problem, 'Write the values out.');
    }
    const declared = Object.entries(variables).map(
      ([name, one]) => `variable "${name}" {\ndefault = ${toHcl(one)}\n}\n`,
    );
    const text = `${declared.join('')}job "value" {\nmeta {\nvalue = jsonencode((\n${hcl}\n))\n}\n}\n`;
    await trace.share.add(text.length);
    const namespace = trace.unit.settings.namespace ?? trace.world.scene.defaults.namespace;
    const known = answers.get(trace.world) ?? new Map<string, Promise<Value>>();
    answers.set(trace.world, known);
    try {
      return await memoize(known, `${region}\0${namespace}\0${text}`, async () => {
        const json = (await this.parse({ hcl: text, variables: '', namespace, region })).Meta?.['value'] ?? 'null';
        await trace.share.add(json.length);
        return JSON.parse(json) as Value;
      });
    } catch (error) {
      if (!(error instanceof ParseError || error instanceof SyntaxError)) throw error;
      const said = isPublic && error instanceof ParseError ? `: ${error.diagnostics[0]?.message}` : '';
      throw new FileError(position, `Nomad cannot work out ${label}${said}`);
    }
  }
}

/** Nomad's parser would call a function, and would let an unknown name through as text. */
function refersToSomething(tokens: readonly Token[]): boolean {
  const known = new Set(KEYWORDS);
  return tokens.some(({ kind, text }, index) => {
    const [before, after] = [tokens[index - 1]?.text, tokens[index + 1]?.text];
    if (kind !== 'name' || before === '.') return false;
    if (before === 'for' || (before === ',' && after === 'in')) known.add(text);
    if (after === '(') return !KEYWORDS.includes(text);
    return !known.has(text) && after !== '=' && (after !== ':' || before === '?' || before === 'in');
  });
}
