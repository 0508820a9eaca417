import { Scope, evaluatePipeline, locate, type Frame } from './evaluate.js';
import { show } from './format.js';
import type { Context } from './functions.js';
import { COST, LIMITS, Mistake, pastLimit } from './limits.js';
import { Output } from './output.js';
import type { Control, Node, Template } from './syntax.js';
import { isTrue, plain, sortedEntries, typeName, weigh, type GoValue } from './values.js';

type Jump = 'break' | 'continue' | undefined;

export async function execute(template: Template, data: GoValue, context: Context): Promise<Output> {
  const execution = new Execution(template, context);
  await execution.enter(template.body, data);
  return execution.output;
}

class Execution {
  readonly output = new Output();
  private depth = 0;

  constructor(
    private readonly template: Template,
    private readonly context: Context,
  ) {}

  async enter(body: readonly Node[], dot: GoValue): Promise<void> {
    if (++this.depth > LIMITS.templateDepth) throw pastLimit('the depth of template calls', LIMITS.templateDepth);
    const scope = new Scope();
    scope.set('$', dot, { declares: true });
    await this.run(body, { dot, scope, context: this.context });
    this.depth--;
  }

  private async run(nodes: readonly Node[], frame: Frame): Promise<Jump> {
    const { budget } = this.context;
    for (const node of nodes) {
      try {
        budget.spend(COST.step);
        if (budget.needsPause) await budget.pause();
        const jump = await this.step(node, frame);
        if (jump) return jump;
      } catch (error) {
        throw locate(error, node.at);
      }
    }
    return undefined;
  }

  private async step(node: Node, frame: Frame): Promise<Jump> {
    switch (node.kind) {
      case 'break':
      case 'continue':
        return node.kind;
      case 'if':
      case 'with':
        return this.choose(node, frame);
      case 'range':
        return this.loop(node, frame);
      case 'text':
        this.output.write({ text: node.text, at: node.at, copied: true });
        return undefined;
      case 'action': {
        const value = await evaluatePipeline(node.pipeline, frame);
        if (node.pipeline.targets.length > 0) return undefined;
        weigh(value, this.context.budget);
        this.output.write({ text: value === undefined ? '<no value>' : show(value), at: node.at, copied: false });
        return undefined;
      }
      case 'template': {
        const body = this.template.definitions.get(node.name);
        if (!body) throw new Mistake(`there is no template named ${JSON.stringify(node.name)}`);
        await this.enter(body, await (node.pipeline && evaluatePipeline(node.pipeline, frame)));
        return undefined;
      }
    }
  }

  private async choose({ kind, branches, otherwise }: Control, outer: Frame): Promise<Jump> {
    const frame = within(outer, outer.dot);
    for (const { pipeline, body } of branches) {
      const value = await evaluatePipeline(pipeline, frame);
      if (isTrue(value)) return this.run(body, kind === 'with' ? { ...frame, dot: value } : frame);
    }
    return this.run(otherwise, frame);
  }

  private async loop({ branches: [{ pipeline, body }], otherwise }: Control, outer: Frame): Promise<Jump> {
    const frame = within(outer, outer.dot);
    const { targets } = pipeline;
    let empty = true;
    for (const entry of this.entriesOf(await evaluatePipeline(pipeline, frame), targets.length)) {
      this.context.budget.iterate();
      empty = false;
      targets.forEach((name, index) => frame.scope.set(name, entry[index + 2 - targets.length], pipeline));
      if ((await this.run(body, within(frame, entry[1]))) === 'break') break;
    }
    // In Go, a break in the else of a range ends that range, while a continue there reaches the one around it.
    return empty && (await this.run(otherwise, frame)) === 'continue' ? 'continue' : undefined;
  }

  private *entriesOf(given: GoValue, variables: number): Iterable<[key: GoValue, value: GoValue]> {
    const value = plain(given);
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries()) yield [BigInt(index), item];
    } else if (value instanceof Map) {
      for (const key of value.keys()) this.context.budget.spend(COST.step + key.length);
      yield* sortedEntries(value);
    } else if (typeof value === 'bigint') {
      if (variables > 1) throw new Mistake('a range over a number sets one variable, not two');
      for (let index = 0n; index < value; index++) yield [index, index];
    } else if (value != null) {
      throw new Mistake(`cannot range over a value of type ${typeName(value)}`);
    }
  }
}

function within(frame: Frame, dot: GoValue): Frame {
  return { dot, scope: new Scope(frame.scope), context: frame.context };
}
