/**
 * Ids and errors that may have been built from a value outside Git. Whoever runs Drover needs them, so the terminal and
 * the dashboard have them. A comment, a commit status or a notification has a wider audience, and gets a stand-in.
 */
import type { JobKey } from './identity.js';
import { withoutRegistryText } from './registry-text.js';
import { MASK } from './secrets.js';

/** Each text, and what is said in its place. */
export type Withheld = ReadonlyMap<string, string>;

export type KeyPart = 'id' | 'namespace';

interface Named {
  readonly key: Partial<JobKey>;
  readonly file: string;
  readonly inputs: { readonly withheld?: readonly KeyPart[] };
  readonly hadSecrets?: boolean;
  readonly hadPrivate?: boolean;
}

/** A record of format 1 says that its job took values from outside Git, and not where they went. */
export function isUnvetted({ hadSecrets, hadPrivate }: Pick<Named, 'hadSecrets' | 'hadPrivate'>): boolean {
  return hadSecrets === true && hadPrivate === undefined;
}

function partsOf(job: Named): readonly KeyPart[] | undefined {
  if (!isUnvetted(job)) return job.inputs.withheld;
  return job.file.includes(job.key.id ?? '') ? ['namespace'] : ['id', 'namespace'];
}

const NAMES = new Set(['id', 'namespace']);
const SENTENCES = new Set(['summary', 'headline', 'reasons', 'warnings', 'unplaceable', 'old', 'new']);

/** The file tells one withheld id from another. */
export function withheldKey(job: Named): [string, string][] {
  return (partsOf(job) ?? []).flatMap((part): [string, string][] => {
    const text = job.key[part];
    return text ? [[text, part === 'id' ? `${MASK} in ${job.file}` : MASK]] : [];
  });
}

/** What is said in place of the job's id, if that is withheld. */
export function standInOf(job: Named): string | undefined {
  return withheldKey(job).find(([text]) => text === job.key.id)?.[1];
}

export interface Holders {
  /** What this pass rendered, and what its render withholds. */
  readonly rendering: { readonly jobs: readonly Named[]; readonly withheld: Withheld };
  readonly own: readonly Named[];
  /** Of every owner. */
  readonly records: readonly Named[];
  /** Names that are public whatever a record says, such as the default namespace. */
  readonly known: readonly string[];
}

/** All that one source withholds. A name that one of its jobs has from Git is no secret, whoever else was given it. */
export function withheldAmong({ rendering, own, records, known }: Holders): Withheld {
  const all = new Map([...records.flatMap(inPassing), ...own.flatMap(withheldKey), ...rendering.withheld]);
  if (all.size === 0) return all;
  const stated = rendering.jobs.flatMap(({ key, inputs }) =>
    (['id', 'namespace'] as const).flatMap((part) => (inputs.withheld?.includes(part) ? [] : (key[part] ?? []))),
  );
  const open = new Set([...known, ...stated]);
  for (const name of open) all.delete(name);
  for (const { key } of records) if (open.has(key.namespace ?? '')) all.delete(`${key.namespace}/${key.id}`);
  return all;
}

/** Another owner's job is only ever named in a sentence, where its namespace counts only as part of its key. */
function inPassing(job: Named): [string, string][] {
  if (!partsOf(job)) return [];
  const { namespace = '', id = '' } = job.key;
  const standIns = new Map(withheldKey(job));
  const ids = [...standIns].filter(([text]) => text === id);
  return standIns.has(namespace) ? [...ids, [`${namespace}/${id}`, `${MASK}/${standIns.get(id) ?? id}`]] : ids;
}

/** A report, a status or a result, with the stand-ins in it. */
export function withhold<T>(whole: T, withheld: Withheld): T {
  const value = withoutRegistryText(whole, (sentence) => withheld.has(sentence));
  if (withheld.size === 0) return value;
  const longestFirst = [...withheld].sort(([a], [b]) => b.length - a.length);
  const visit = (inner: unknown, key: string): unknown => {
    if (Array.isArray(inner)) return inner.map((item) => visit(item, key));
    if (typeof inner === 'object' && inner !== null) {
      return Object.fromEntries(Object.entries(inner).map(([name, field]) => [name, visit(field, name)]));
    }
    if (typeof inner !== 'string') return inner;
    if (NAMES.has(key)) return withheld.get(inner) ?? inner;
    return SENTENCES.has(key) ? longestFirst.reduce(replaceWhole, inner) : inner;
  };
  return visit(value, '') as T;
}

/** The id "pr-1" is not in "pr-12". */
function replaceWhole(sentence: string, [text, standIn]: readonly [string, string]): string {
  if (!sentence.includes(text)) return sentence;
  return sentence.replaceAll(text, (_, at: number) =>
    /\w/.test(sentence.charAt(at - 1) + sentence.charAt(at + text.length)) ? text : standIn,
  );
}
