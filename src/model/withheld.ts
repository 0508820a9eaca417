/**
 * Ids and errors that may have been built from a value outside Git. Whoever runs Drover needs them, so the terminal and
 * the dashboard have them. A comment, a commit status or a notification has a wider audience, and gets a stand-in.
 */
import type { JobKey } from './identity.js';
import { MASK } from './secrets.js';

/** Each text, and what is said in its place. */
export type Withheld = ReadonlyMap<string, string>;

export type KeyPart = 'id' | 'namespace';

interface Named {
  readonly key: Partial<JobKey>;
  readonly file: string;
  readonly inputs: { readonly withheld?: readonly KeyPart[] };
}

const NAMES = new Set(['id', 'namespace']);
const SENTENCES = new Set(['summary', 'headline', 'reasons', 'warnings', 'unplaceable', 'old', 'new']);

/** The file tells one withheld id from another. */
export function withheldKey(job: Named): [string, string][] {
  return (job.inputs.withheld ?? []).flatMap((part): [string, string][] => {
    const text = job.key[part];
    return text ? [[text, part === 'id' ? `${MASK} in ${job.file}` : MASK]] : [];
  });
}

/** A report, a status or a result, with the stand-ins in it. */
export function withhold<T>(value: T, withheld: Withheld): T {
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
