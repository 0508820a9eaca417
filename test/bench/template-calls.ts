// Finds the calls that take the most time for what the engine charges them, by trying each function on awkward values.
import { BUILTINS } from '../../src/gotemplate/builtins.ts';
import { FileError } from '../../src/model/errors.ts';
import { levantFunctions, renderTemplate } from '../../src/levant/template.ts';
import type { Input } from '../limits/inputs.ts';

const MEASURED = 12;
/** A trial ends after this much work, which is about a sixtieth of the limit. */
const TRIAL_WORK = 900_000;
const HOST = { env: () => '', readFile: async () => '', consulKey: async () => '' };

const TEXTS = ['"a"', '"aB "', '"É€"', '"\\x01<"', '"\\n"', '"1"', '"../"', '"$a%v"', '"1 _2"'].map(
  (unit) => `(repeat 20000 ${unit})`,
);
const STRINGS = [...TEXTS, '""', '"a"', '"Asia/Tokyo"', '"(a?){9}."', '(print "[" (repeat 9999 "{},") "1]")'];
const LISTS = ['(until 20000)', '(splitList "" (repeat 20000 "€"))', '(chunk 1 (until 20000))'];
const DICTS = ['(split "" (repeat 20000 "a"))'];
const VALUES: Record<string, string[]> = {
  string: STRINGS,
  bool: ['true'],
  int: ['1', '20000', '-1'],
  time: ['now'],
  list: LISTS,
  dict: DICTS,
  any: [...TEXTS.slice(1, 6), ...LISTS, ...DICTS, '1e300', '5e-324', 'now'],
};

/** Each value for each parameter, while the others have their first value, and then their smallest. */
function argumentLists(parameters: readonly string[]): string[][] {
  const kinds = parameters.flatMap((kind) => (kind.startsWith('...') ? [kind.slice(3), kind.slice(3)] : [kind]));
  const choices = kinds.map((kind) => VALUES[kind.replace(/^ref$/, 'any').replace('Ref', '')]);
  const bases = ['(repeat 20000 "a")', '"a"', '""'].map((text) =>
    choices.map((values) => (values.includes(text) ? text : values[0])),
  );
  const lists = bases.flatMap((base) => [
    base,
    ...choices.flatMap((values, at) => values.map((value) => base.with(at, value))),
  ]);
  return [...new Map(lists.map((list) => [list.join(), list])).values()];
}

function loopOf(name: string, args: string[]): string {
  const declarations = args.map((value, index) => `[[ $a${index} := ${value} ]]`).join('');
  const call = `[[ $_ := ${name} ${args.map((_, index) => `$a${index}`).join(' ')} ]]`;
  return `${declarations}[[ range 199999 ]]${call.repeat(3)}[[ end ]]`;
}

/** Milliseconds for each unit of work; 0 for a call that is refused. */
async function priceOf(source: string): Promise<number> {
  const before = process.cpuUsage();
  let work = 0;
  const meter = {
    charge: (more: number) => void (work += more),
    async pause() {
      if (work > TRIAL_WORK || process.cpuUsage(before).user > 40_000) throw new RangeError('enough');
    },
  };
  try {
    await renderTemplate({ source, file: 'trial', variables: {}, host: HOST, meter });
  } catch (error) {
    if (error instanceof FileError) return 0;
    if ((error as Error).message !== 'enough') throw error;
  }
  return process.cpuUsage(before).user / 1000 / work;
}

export async function costliestCalls(): Promise<[string, Input][]> {
  const functions = Object.entries(Object.assign({}, BUILTINS, ...levantFunctions(HOST)) as typeof BUILTINS);
  // The command refuses a read of Consul or the environment that no flag allows.
  const distinct = functions.filter(
    ([name, callee], index) =>
      !/^(consul|env$|expandenv$)/.test(name) && functions.findIndex(([, other]) => other === callee) === index,
  );
  console.error(`Trying ${distinct.length} template functions`);
  const worst: { name: string; args: string[]; price: number }[] = [];
  for (const [name, { parameters }] of distinct) {
    const priced = [];
    for (const args of argumentLists(parameters)) priced.push({ name, args, price: await priceOf(loopOf(name, args)) });
    // The best of three, since one trial may have met a collection or the compiler.
    const [top] = priced.sort((a, b) => b.price - a.price);
    for (let again = 0; again < 2; again++) top.price = Math.min(top.price, await priceOf(loopOf(name, top.args)));
    worst.push(top);
  }
  worst.sort((a, b) => b.price - a.price);
  return worst
    .slice(0, MEASURED)
    .map(({ name, args }) => [
      `functions: ${name} ${args.join(' ')}`,
      { files: () => ({ 'j.nomad': `${loopOf(name, args)}job "j" {}` }), refusal: /past the limit/ },
    ]);
}
