/** A job's id and namespace are in every output and in the ledger, so they need proof that no secret went into them. */
import type { PublicText } from '../model/public-text.js';
import { textInBase64 } from '../model/secret-search.js';
import { holdsSecret } from '../model/secret-shapes.js';
import { looksSecret } from '../model/secrets.js';
import { decodeText } from '../model/text.js';
import { Carried } from './memory.js';
import { readOutside } from './outside.js';
import { valuesIn } from '../model/value-parts.js';
import { isOutsideGit } from './secrets.js';
import { splitRead, World } from './world.js';

/** A name and its value, in JSON, YAML, HCL or dotenv. */
const PAIR = /(?<![\w.-])([\w.-]{1,80})["']?[ \t]{0,40}[=:][ \t]{0,40}["']?([^\s"',{}[\]]{1,500})/g;
/** A word does not begin with the letter of an escape such as `\n`. */
const WORD = /(?<!\\)[a-z\d]{2,}/gi;
const LITERAL = /^(true|false|null)$/;
const BASE64 = /(?<!\\)[a-z\d+/]{8,}={0,2}/;
/** A shorter start of a value could be anything's. */
const SHORTEST_START = 3;
const LONGEST_SEARCHED = 64 * 1024;

export interface Named {
  /** The variable, key or file that it came from. */
  readonly name: string;
  readonly value: string;
  readonly isSecret: boolean;
}

/** What the reads took from outside Git. A value is secret by its name, the name of its key, or how it looks. */
export async function namedValues(world: World, reads: readonly string[]): Promise<Named[]> {
  const lists = reads.map(async (read): Promise<Named[]> => {
    const [kind, name] = splitRead(read);
    const isIgnored = (kind === 'file' || kind === 'text') && isOutsideGit(world, name);
    const loaded = isIgnored ? await world.loadText(name).catch(() => null) : null;
    const parts = loaded ? valuesIn(loaded.text) : world.secretsOf([read]);
    const { value, hcl } = world.outsideValue(read) ?? {};
    const text = loaded?.text ?? (typeof value === 'object' ? JSON.stringify(value) : (hcl ?? parts[0] ?? ''));
    return looksSecret(name) ? parts.map((part) => ({ name, value: part, isSecret: true })) : namedIn(name, text);
  });
  return (await Promise.all(lists)).flat().filter(({ value }) => !LITERAL.test(value));
}

export function namedIn(name: string, text: string): Named[] {
  const pairs = [...text.slice(0, LONGEST_SEARCHED).matchAll(PAIR)].filter(([, , one = '']) => !one.startsWith('//'));
  const found = pairs.map(([, key = '', value = '']) => ({
    name,
    value,
    isSecret: looksSecret(name) || looksSecret(key) || holdsSecret(value),
  }));
  const isAddress = /^\w+:\/\//.test(text) || (!found.some(({ isSecret }) => isSecret) && holdsSecret(text));
  if (found.length > 0 && !isAddress) return found;
  return text === '' ? [] : [{ name, value: text, isSecret: looksSecret(name) || holdsSecret(text) }];
}

/** The first proof: the text is made of the job's files and ordinary values, as they are or as a slug, or their starts. */
export function isOrdinary(text: string, values: readonly Named[], publicText: PublicText): boolean {
  const ordinary = values.flatMap(({ value, isSecret }) => (isSecret ? [] : value));
  const forms = ordinary.flatMap((value) => [value, value.toLowerCase().replace(/[^a-z\d]+/g, '-')]);
  const startOf = (form: string): string => {
    let length = Math.min(form.length, text.length);
    while (length >= SHORTEST_START && !text.includes(form.slice(0, length))) length--;
    return length >= SHORTEST_START ? form.slice(0, length) : form;
  };
  return ordinary.length === values.length || publicText.with(forms.map(startOf)).has(text);
}

/**
 * For the second proof, which is that a render gives the same text with other secrets: a world that has such secrets.
 * Undefined if they could not all be changed.
 */
export async function withOtherSecrets(
  world: World,
  reads: readonly string[],
  publicText: PublicText,
): Promise<World | undefined> {
  const values = await namedValues(world, reads);
  const wordsIn = (named: readonly Named[]): string[] => named.flatMap(({ value }) => value.match(WORD) ?? []);
  const ordinary = new Set(wordsIn(values.filter(({ isSecret }) => !isSecret)));
  const words = new Set(
    wordsIn(values).filter((word) => !ordinary.has(word) && !LITERAL.test(word) && !publicText.has(word)),
  );
  const swap = (text: string): string => swapped(text, words, publicText);
  const swapBytes = (bytes: Uint8Array): Uint8Array => Buffer.from(swap(decodeText(bytes)));
  const swapAll = (all: Readonly<Record<string, string | undefined>>): Record<string, string> =>
    Object.fromEntries(Object.entries(all).flatMap(([name, text]) => (text === undefined ? [] : [[name, swap(text)]])));
  const { scene, options } = world;
  const given = {
    ...options,
    env: swapAll(options.env),
    vars: swapAll(options.vars),
    varFiles: options.varFiles.map(({ path, bytes }) => ({ path, bytes: swapBytes(bytes) })),
    consul: (key: string) => world.consul(key).then((text) => text && swap(text)),
  };
  const read = async (path: string): Promise<Uint8Array | undefined> => {
    const bytes = await scene.snapshot.read(path);
    return bytes && isOutsideGit(world, path) ? swapBytes(bytes) : bytes;
  };
  const snapshot = Object.assign(Object.create(scene.snapshot) as typeof scene.snapshot, { read });
  const outside = await readOutside(given);
  const other = new World({ ...scene, snapshot }, given, outside, () => Promise.resolve(outside), new Carried());
  for (const [kind, name] of reads.map(splitRead)) if (kind === 'consul') await other.consul(name);
  const left = wordsIn(await namedValues(other, reads));
  return left.some((word) => words.has(word) && !words.has(shifted(word))) ? undefined : other;
}

/** What is in base64 is changed inside, so that the job can still decode it. */
function swapped(text: string, words: ReadonlySet<string>, publicText: PublicText): string {
  const shift = (some: string, isSecret: (word: string) => boolean): string =>
    some.replace(WORD, (word) => (isSecret(word) ? shifted(word) : word));
  const isListed = (word: string): boolean => words.has(word);
  return text.replace(new RegExp(`${BASE64.source}|${WORD.source}`, 'gi'), (part) => {
    const inner = shift(part, isListed) === part ? undefined : textInBase64(part);
    if (inner === undefined) return shift(part, isListed);
    return Buffer.from(shift(inner, (word) => !LITERAL.test(word) && !publicText.has(word))).toString('base64');
  });
}

/** A number, a duration or a hexadecimal text stays one. */
function shifted(word: string): string {
  const rings = '01234567891 abcdefa ghijklmnopqrstuvwxyzg ABCDEFA GHIJKLMNOPQRSTUVWXYZG';
  const changing = /^(\d+(ms|s|m|h))+$/.test(word) ? /\d/g : /./g;
  return word.replace(changing, (character) => rings.charAt(rings.indexOf(character) + 1));
}
