/** Masks what Nomad and tasks say about a job. */
import type { RenderedJob } from '../model/desired.js';
import { groupsOf, type Job } from '../model/job.js';
import { type PublicText, textsIn } from '../model/public-text.js';
import type { Finder } from '../model/escapes.js';
import { looksSecret, MASK, redact, type Redacted, SHOW_SECRETS } from '../model/secrets.js';

export type Redactor = (text: string) => Redacted;

/** The parts of a job whose keys are the user's own words. */
const USER_MAPS = new Set(['Env', 'Meta', 'Config', 'GetterOptions', 'GetterHeaders']);

/** Where a setting may be taken apart. */
const SEPARATORS = /[\s"',;=:@/&?]+/;
/** It bounds the work. With more values than this, more is masked. */
const MOST_TRIED = 20;
/** A value can be joined to a public text, as in `-pSECRET`, and be printed without it. */
const SHORTEST_PIECE = 6;
const MOST_PIECES = 2000;
const NAME = /[\p{L}\p{N}_-]+/gu;

/** `name=value`, as in a command line. */
const PARAMETER = /(?<![\w.-])([\w.-]{1,80})=(?!\(masked\))([^\s&"';,]+)/g;
/** Nomad adds an artifact's `options` to its query, and a signed URL has its proof there. */
const QUERY = /(?<=[\w/.~%)-])\?[^\s"]*[^\s"':,;.\\]/g;
/** A token in place of a URL's user. */
const LONE_USER = /(?<=https?:\/\/)[^\s/:@]{1,500}@/g;
/** A password with signs that should have been escaped, in a quoted URL. A port and a path with an `@` look the same. */
const RAW_PASSWORD = /(?<="[\w:]{1,20}:\/\/[^\s/:@"]{1,200}:)[^"]{1,500}@/g;
/** Go's decoders name the first sign that they cannot read. */
const ONE_SIGN = /\bU\+[\dA-F]{4,6}(?: '.')?/gu;

export const UNMASKED: Redactor = (text) => redact(text, SHOW_SECRETS);

/** Hides values from outside Git, the job's values under secret-looking names, URL queries and `secret_name=value`. */
export function redactorFor(secrets: readonly string[], job: Job | null, findMore?: Finder): Redactor {
  let known: string[] | undefined;
  const hide = (whole: string, name: string): string => (looksSecret(name) ? `${name}=${MASK}` : whole);
  return (text) => {
    known ??= [...secrets, ...namedSecrets(job)];
    // Known values go first: one with a space in it would be cut in two by the patterns.
    const rest = redact(text, known, findMore?.(text))
      .replace(ONE_SIGN, (sign) => (secrets.length > 0 || findMore ? MASK : sign))
      .replace(QUERY, `?${MASK}`)
      .replace(LONE_USER, `${MASK}@`)
      .replace(RAW_PASSWORD, `${MASK}@`);
    return redact(rest.replace(PARAMETER, hide), []);
  };
}

/** Nomad takes only its own words for these, or fills them in itself. */
const CHOSEN =
  /^(\w*(Mode|Type|Delim|Cluster|ID)|Status\w*|Region|Namespace|DelayFunction|HealthCheck|Operand|Provider|OnUpdate|Hook|Protocol|Reconcile|Perms)$/;
const NOMADS_VALUE = /^(true|false|default|\*|\$\{attr\.[\w.-]+\}|>= [\d.]+)$/;

/** What someone may have put into a live job by hand. It is as private as a value from outside Git. */
export function unprovenSettings(live: Job, publicText: PublicText): string[] {
  const settings = (value: unknown): string[] =>
    entriesOf(value).flatMap(([key, inner]) =>
      CHOSEN.test(key) ? [] : USER_MAPS.has(key) || typeof inner === 'string' ? textsIn(inner) : settings(inner),
    );
  const lines = settings(live).flatMap((text) => text.split('\n'));
  return lines.filter((line) => line !== live.ID && !NOMADS_VALUE.test(line) && !publicText.has(line));
}

function piecesOf(words: readonly string[], publicText: PublicText): string[] {
  const pieces = words
    .filter(({ length }) => length <= 200)
    .slice(0, MOST_PIECES)
    .flatMap((word) => [...word.slice(SHORTEST_PIECE - 1)].map((_, at) => word.slice(at, at + SHORTEST_PIECE)));
  return [...new Set(pieces)].slice(0, MOST_PIECES).filter((piece) => !publicText.includes(piece));
}

/** Nomad's API has durations in nanoseconds, and its messages print them as Go does. */
function asDuration(text: string): string[] {
  if (!/^\d{7,19}$/.test(text)) return [];
  const seconds = Number(text) / 1e9;
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const rest = `${Number(BigInt(text) % 60_000_000_000n) / 1e9}s`;
  const spelt = `${hours ? `${hours}h` : ''}${hours || minutes ? `${minutes}m` : ''}${rest}`;
  return /(?:[1-9].*){4}/.test(spelt) ? [spelt] : [];
}

/**
 * For a job that took a value from outside Git: what it holds without proof that it is public. Nomad can quote only what
 * the job holds, so this finds the value whatever a template has made of it.
 */
export function madeFromOutside(
  { job, publicText }: Pick<RenderedJob, 'job' | 'publicText'>,
  secrets: readonly string[],
): string[] {
  const settings = (value: unknown): string[] =>
    entriesOf(value).flatMap(([key, inner]) =>
      USER_MAPS.has(key) || typeof inner !== 'object' ? textsIn(inner) : settings(inner),
    );
  // Drover's own output names the job's key, and Nomad's parser gives every template the change mode "restart".
  const known = publicText.with([job.ID, job.Namespace ?? '', job.Region ?? '', 'restart']);
  // A value that stands as it was given is masked anyway, and the text around it can stay.
  const isKnown = (text: string): boolean => {
    const around = secrets
      .slice(0, MOST_TRIED)
      .reduce((parts, one) => parts.flatMap((part) => part.split(one)), [text]);
    return around.some(Boolean) && around.every((part) => known.has(part));
  };
  const lines = [...new Set(settings(job).flatMap((text) => text.split('\n')))].filter((line) => !known.has(line));
  // Nomad evaluates some settings, and then quotes a name in them.
  const pieces = lines.flatMap((line) => [...line.split(SEPARATORS), ...(line.match(NAME) ?? [])]);
  const words = [...new Set(pieces)].filter((word) => !known.has(word) && !isKnown(word));
  // With its quotes even a short text is found, and an image that stands bare keeps its public parts.
  const whole = lines.filter((line) => !isKnown(line)).map((line) => (line.includes(' ') ? line : `"${line}"`));
  // A number of nanoseconds has nothing but zeros in most of its pieces.
  const worded = words.filter((word) => !/^\d+000000$/.test(word));
  return [...whole, ...words, ...piecesOf(worded, known), ...lines.flatMap(asDuration)];
}

/** With `AUTH_METHOD = "drover"`, the name of the task "drover" has not become a secret. */
function namedSecrets(job: Job | null): string[] {
  if (!job) return [];
  const groups = groupsOf(job);
  const names = [job.ID, ...[...groups, ...groups.flatMap(({ Tasks }) => Tasks ?? [])].map(({ Name }) => Name)];
  return underSecretKeys(job, false).filter((value) => !names.includes(value));
}

function underSecretKeys(value: object, inUserMap: boolean, found: string[] = []): string[] {
  for (const key in value) {
    const inner: unknown = value[key as keyof object];
    if (typeof inner === 'object' && inner) underSecretKeys(inner, inUserMap || USER_MAPS.has(key), found);
    else if (inUserMap && typeof inner === 'string' && looksSecret(key)) found.push(inner);
  }
  return found;
}

function entriesOf(value: unknown): [string, unknown][] {
  return typeof value === 'object' && value !== null ? Object.entries(value) : [];
}
