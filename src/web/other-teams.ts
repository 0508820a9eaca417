/** Takes the names of other teams' jobs out of the sentences about one's own. A name stays only if it is known to be theirs. */

const OTHER = '(in another namespace)';
const SENTENCES = new Set(['summary', 'headline', 'reasons', 'description', 'text']);
/** `region/namespace/id`, after a kind if it has one. */
const KEY = /(?<![\w/.-])(?:volume\/|variable\/)?(([\w.-]+)\/[\w-]+)\/[^\s,;]*[^\s,;.:)"]/g;
/** What is waited for may not render, and then has no key: it goes by its file, or as `depends_on` spells it. */
const AWAITED =
  /(?<=\b(?:waits for|skipped:) (?:dependency|earlier stage) |all else is well, and ).+?(?= ended \S+$|, which is | is \S+(?: out)?$|$)/g;
/** A suspension of a group has its glob. */
const GLOB = /(?<=(?:suspended|resumed|with|resume) )'(?:[^']|'\\'')*'/g;

interface Known {
  /** Each is `region/namespace`. */
  readonly granted: ReadonlySet<string>;
  readonly regions: readonly string[];
}

export function sentenceWithoutOthers(text: string, { granted, regions }: Known): string {
  const isTheirs = (name: string): boolean =>
    granted.has(/^(?:volume\/|variable\/)?([^/]+\/[^/]+)\//.exec(name)?.[1] ?? '');
  return text
    .replace(AWAITED, (name) => (isTheirs(name) ? name : OTHER))
    .replace(KEY, (key, place: string, region: string) =>
      regions.includes(region) && !granted.has(place) ? OTHER : key,
    )
    .replace(GLOB, (glob) => (/suspended|resume/.test(text) ? 'GLOB' : glob));
}

export function withoutOthers<T>(value: T, known: Known): T {
  const visit = (inner: unknown, name: string): unknown => {
    if (typeof inner === 'string') return SENTENCES.has(name) ? sentenceWithoutOthers(inner, known) : inner;
    if (Array.isArray(inner)) return inner.map((item) => visit(item, name));
    if (typeof inner !== 'object' || inner === null) return inner;
    return Object.fromEntries(Object.entries(inner).map(([field, item]) => [field, visit(item, field)]));
  };
  return visit(value, '') as T;
}
