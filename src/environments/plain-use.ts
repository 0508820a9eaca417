/** Whether a variable does no more than fill in a task's settings. Only then can its value not decide what else of a job takes effect. */
import { isLevantTemplate, withActions } from '../render/formats/levant/actions.js';
import { type Item, readBody } from '../render/hcl/body.js';
import { type Scan, scan, type Span } from '../render/hcl/scan.js';

/** What stands in these has no say in whether a task runs, or where. */
const CONTENT = new Set(['config', 'env', 'meta', 'template', 'artifact', 'resources', 'service']);
/** An action that prints one variable, perhaps through functions that take no argument. */
const PRINTS = /^(?:\$?\.(?:my\.)?([\w-]+)(?:\.[\w-]+)*|var\s+"([\w-]+)[\w.-]*"\s+\$?\.)(?:\s*\|\s*(?:quote|toJson))*$/;

/** `texts` are those of a job in HCL, or of its templates. False wherever they do not show it. */
export function isOnlyPrinted(name: string, texts: readonly string[]): boolean {
  const mentions = (text: string): boolean => text.split(/[^\p{L}\p{N}_-]+/u).includes(name);
  const isPlain = (text: string): boolean => {
    let isComputed = false;
    const hcl = withActions(text, (action) => {
      const [, field, argument] = PRINTS.exec(action) ?? [];
      if ((field ?? argument) === name) return `\${var.${name}}`;
      isComputed ||= mentions(action);
      return undefined;
    });
    return !isComputed && isPlainIn(scan(hcl), `var.${name}`);
  };
  const mentioning = texts.filter(mentions);
  return mentioning.length > 0 && mentioning.every(isPlain);
}

/** A template prints a value into the job's source, where a quote or a comment sign could swallow what follows. */
export function staysText(values: readonly string[], texts: readonly string[]): boolean {
  const isHarmless = (value: string): boolean => !/["\\#*<{}\n]|(?<!:)\/\//.test(value.replace(/^"(.*)"$/, '$1'));
  return !texts.some(isLevantTemplate) || values.every(isHarmless);
}

function isPlainIn(file: Scan, reference: string): boolean {
  const attributes = attributesOf(file);
  if (!attributes) return false;
  const dependent = new Set([reference]);
  for (const one of dependent) {
    const users = attributes.filter(({ span }) => countIn(file, span, one) > 0);
    // One that is in no attribute is in a block's label.
    const count = users.reduce((sum, { span }) => sum + countIn(file, span, one), 0);
    if (count < countIn(file, { from: 0, to: file.tokens.length }, one)) return false;
    for (const { name, span, within } of users.filter(({ within }) => !within.includes('validation'))) {
      const isContent = name !== 'for_each' && [...within, name].some((one) => CONTENT.has(one));
      if (chooses(file, span) || !(isContent || within[0] === 'locals')) return false;
      if (within[0] === 'locals') dependent.add(`local.${name}`);
    }
  }
  return true;
}

/** At any depth, each with the names of the blocks around it. Null if the text is not all attributes and blocks. */
function attributesOf(
  file: Scan,
  span?: Span,
  within: readonly string[] = [],
): (Item & { readonly within: readonly string[] })[] | null {
  const { items, error } = readBody(file, span);
  const found = items.map((item) =>
    item.kind === 'block' ? attributesOf(file, item.span, [...within, item.name]) : [{ ...item, within }],
  );
  return error || found.includes(null) ? null : found.flatMap((one) => one ?? []);
}

/** `var["tag"]` and a bare `var` may be any variable. */
function countIn({ tokens }: Scan, { from, to }: Span, reference: string): number {
  const [scope, name] = reference.split('.');
  return tokens.slice(from, to).filter(({ text }, at) => {
    const [before, dot, next] = [tokens[from + at - 1], tokens[from + at + 1], tokens[from + at + 2]];
    return text === scope && before?.text !== '.' && dot?.text !== '=' && (dot?.text !== '.' || next?.text === name);
  }).length;
}

/** Whether an expression has a condition, a call, a loop, or an index or a key that is no literal. */
function chooses({ tokens }: Scan, { from, to }: Span): boolean {
  return tokens.slice(from, to).some(({ kind, text, last }, at) => {
    const [before, next] = [tokens[from + at - 1], tokens[from + at + 1]];
    const isIndex = text === '[' && (before?.kind === 'name' || before?.kind === 'close');
    const isLiteral = last === from + at + 2 && next?.kind !== 'name';
    const isKey = kind === 'close' && (next?.text === '=' || next?.text === ':');
    return isKey || ['?', '(', '%{', 'for', '|', '&'].includes(text) || (isIndex && !isLiteral);
  });
}
