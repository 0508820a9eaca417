/** Finds a secret in a job's id or namespace. Those are in every output and in the ledger, so they cannot be masked. */
import { findSecrets } from '../model/secret-search.js';
import { holdsSecret } from '../model/secret-shapes.js';
import { looksSecret } from '../model/secrets.js';
import { valuesIn } from './parts.js';
import { isOutsideGit } from './secrets.js';
import { splitRead, type World } from './world.js';

/** A name and its value, in JSON, YAML, HCL or dotenv. */
const PAIR = /(?<![\w.-])([\w.-]{1,80})["']?[ \t]{0,40}[=:][ \t]{0,40}["']?([^\s"',{}[\]]{1,500})/g;
/** So many letters and digits of a secret in a row count as the secret, however it was cut or respelt. */
const SHORTEST_PIECE = 8;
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
    if (looksSecret(name)) return parts.map((part) => ({ name, value: part, isSecret: true }));
    const pairs = [...text.slice(0, LONGEST_SEARCHED).matchAll(PAIR)].filter(([, , one = '']) => !one.startsWith('//'));
    const found = pairs.map(([, key = '', one = '']) => ({
      name,
      value: one,
      isSecret: looksSecret(key) || holdsSecret(one),
    }));
    return found.length > 0 || text === '' ? found : [{ name, value: text, isSecret: holdsSecret(text) }];
  });
  return (await Promise.all(lists)).flat();
}

/** The name of a secret that `text` holds. What the job's own file or an ordinary value has too does not count. */
export function secretIn(text: string, values: readonly Named[], jobText: string): string | undefined {
  const bare = (some: string): string =>
    some
      .slice(0, LONGEST_SEARCHED)
      .toLowerCase()
      .replace(/[^a-z\d]/g, '');
  const ordinary = [jobText, ...values.flatMap(({ value, isSecret }) => (isSecret ? [] : value))].map(bare);
  const isOrdinary = (piece: string): boolean => ordinary.some((one) => one.includes(piece));
  const letters = bare(text).slice(0, 256);
  const pieces = [...letters.slice(SHORTEST_PIECE - 1)]
    .map((_, at) => letters.slice(at, at + SHORTEST_PIECE))
    .filter((piece) => !isOrdinary(piece));
  const isHeld = (value: string): boolean =>
    (!isOrdinary(bare(value)) && findSecrets(text, [value]).length > 0) ||
    pieces.some((piece) => bare(value).includes(piece));
  return values.find(({ value, isSecret }) => isSecret && isHeld(value))?.name;
}
