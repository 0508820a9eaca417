/** What a render that took values from outside Git may say of its job, and store of it. */
import type { Inputs } from '../model/desired.js';
import { UnavailableError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import { withoutMark } from '../model/pack.js';
import { PublicText } from '../model/public-text.js';
import { redact, type Redacted, SHOW_SECRETS } from '../model/secrets.js';
import type { KeyPart } from '../model/withheld.js';
import type { Trace, Unit } from './inputs.js';
import { provenMessage } from './proven-message.js';
import { isOrdinary, namedValues, withOtherSecrets } from './secret-names.js';
import { isOutsideGit, outsideValues, statedIn } from './secrets.js';
import { PROJECT_FILE } from './variables.js';
import { splitRead, type World } from './world.js';

/** Whoever can read the repository may still have no right to read a registry. */
export function isPublic(world: World, { file, pack }: Unit): boolean {
  return !pack?.entry.registry && !isOutsideGit(world, pack?.path ?? file);
}

export type Mask = (message: string, cause?: unknown) => Redacted;

interface Privacy {
  readonly mask: Mask;
  /** The render took something from outside Git, and could have made anything of it. */
  readonly isPrivate: boolean;
}

export async function privacyOf(trace: Trace, text: string, reads: readonly string[]): Promise<Privacy> {
  const { world, unit } = trace;
  const values = await outsideValues(world, unit.settings, reads);
  const isIgnored = !isPublic(world, unit);
  const stated = statedIn(isIgnored ? '' : text, values);
  const secrets = values.filter((value) => !stated.has(value));
  const isPrivate = isIgnored || secrets.length > 0;
  if (world.options.showSecrets) return { mask: (message) => redact(message, SHOW_SECRETS), isPrivate };
  if (secrets.length === 0) return { mask: (message) => redact(message, []), isPrivate };
  const own = isOutsideGit(world, unit.pack?.path ?? unit.file) ? [] : [text];
  const names = [...world.scene.regions, ...Object.keys(world.options.vars), ...world.outside.strong.keys()];
  const publicText = new PublicText(() => [...own, ...trace.texts.flat(), ...names]);
  const givers = reads.flatMap((read) => world.outsideValue(read)?.position.file ?? []);
  const files = [unit.file, withoutMark(unit.file), PROJECT_FILE, ...trace.found, ...givers];
  // An outage quotes nothing of the job but the Consul key that was asked for.
  const mask: Mask = (message, cause) =>
    cause instanceof UnavailableError
      ? redact(message, [...secrets, ...[...trace.consulKeys].filter((key) => !publicText.has(key))])
      : provenMessage(message, { secrets, publicText, files });
  return { mask, isPrivate };
}

export function withheldOf(
  { world, unit }: Trace,
  key: Partial<JobKey>,
  publicText: PublicText,
): Pick<Inputs, 'withheld'> {
  const names = [unit.settings.namespace ?? '', world.scene.defaults.namespace, 'default', unit.file];
  const known = publicText.with(names);
  const isKnown = (text = ''): boolean => names.includes(text) || known.has(text);
  const withheld = (['id', 'namespace'] as const).filter((part) => !isKnown(key[part]));
  return withheld.length > 0 ? { withheld } : {};
}

export interface Doubt {
  readonly part: KeyPart;
  /** Of the secrets that it may have been made of. */
  readonly names: readonly string[];
}

/** The withheld parts of the key for which there is no proof that they hold no secret. `keyIn` renders the job anew. */
export async function partsInDoubt(
  trace: Trace,
  key: Partial<JobKey>,
  { withheld = [] }: Pick<Inputs, 'withheld'>,
  keyIn?: (world: World) => Promise<JobKey | undefined>,
): Promise<Doubt[]> {
  const [{ reads }, publicText] = [trace.inputs(), new PublicText(trace.texts.flat())];
  const values = withheld.length > 0 ? await namedValues(trace.world, reads) : [];
  const parts = withheld.filter((part) => !isOrdinary(key[part] ?? '', values, publicText));
  const other = parts.length > 0 && keyIn && (await withOtherSecrets(trace.world, reads, publicText));
  const otherKey = other ? await keyIn(other) : undefined;
  const names = [...new Set(values.flatMap(({ name, isSecret }) => (isSecret ? name : [])))];
  return parts.flatMap((part) => (otherKey?.[part] === key[part] ? [] : { part, names }));
}

/** Whether a template gave the read a name that is neither a file's, nor written in the job's files. */
export function isComputed(read: string, { world }: Trace, publicText: PublicText): boolean {
  const [kind, name] = splitRead(read);
  if (kind === 'env' || kind === 'consul') return !publicText.has(name);
  if (!['file', 'text', 'exists', 'glob', 'files'].includes(kind)) return false;
  const isKnown = (step: string, at: number, steps: string[]): boolean =>
    publicText.has(step) ||
    world.scene.snapshot.files.some((file) => file.startsWith(`${steps.slice(0, at + 1).join('/')}/`));
  return world.scene.snapshot.stamp(name) === undefined && !name.split('/').every(isKnown);
}
