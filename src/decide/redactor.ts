/** Masks what Nomad and tasks say about a job. */
import { groupsOf, type Job } from '../model/job.js';
import { type PublicText, textsIn } from '../model/public-text.js';
import { looksSecret, MASK, redact, type Redacted, SHOW_SECRETS } from '../model/secrets.js';

export type Redactor = (text: string) => Redacted;

/** The parts of a job whose keys are the user's own words. */
const USER_MAPS = new Set(['Env', 'Meta', 'Config', 'GetterOptions', 'GetterHeaders']);
/** The other parts that Nomad quotes when a task fails. */
const QUOTED = /^(Name|User|GetterSource|RelativeDest|EmbeddedTmpl|SourcePath|DestPath|Path|Header|Body|Command|Args)$/;

/** `name=value`, as in a command line. */
const PARAMETER = /(?<![\w.-])([\w.-]{1,80})=(?!\(masked\))([^\s&"';,]+)/g;
/** Nomad adds an artifact's `options` to its query, and a signed URL has its proof there. */
const QUERY = /(?<=[\w/.~%)-])\?[^\s"]*[^\s"':,;.\\]/g;
/** A token in place of a URL's user. */
const LONE_USER = /(?<=https?:\/\/)[^\s/:@]{1,500}@/g;

/** Hides values from outside Git, the job's values under secret-looking names, URL queries and `secret_name=value`. */
export function redactorFor(secrets: readonly string[], job: Job | null, showSecrets = false): Redactor {
  if (showSecrets) return (text) => redact(text, SHOW_SECRETS);
  let known: string[] | undefined;
  const hide = (whole: string, name: string): string => (looksSecret(name) ? `${name}=${MASK}` : whole);
  return (text) => {
    known ??= [...secrets, ...namedSecrets(job)];
    // Known values go first: one with a space in it would be cut in two by the patterns.
    const rest = redact(text, known).replace(QUERY, `?${MASK}`).replace(LONE_USER, `${MASK}@`);
    return redact(rest.replace(PARAMETER, hide), []);
  };
}

/** What someone has put into a live job by hand. It is as private as a value from outside Git. */
export function textsByHand(live: Job, publicText: PublicText): string[] {
  const quoted = (value: unknown): string[] =>
    entriesOf(value).flatMap(([key, inner]) =>
      USER_MAPS.has(key) || QUOTED.test(key) ? textsIn(inner) : quoted(inner),
    );
  return quoted({ Meta: live['Meta'], groups: groupsOf(live) }).flatMap((text) =>
    text.split('\n').filter((line) => !publicText.has(line)),
  );
}

/** As `textsByHand`, with their words: a task may print a part of a setting, and which part is the secret is not known. */
export function piecesByHand(live: Job, publicText: PublicText): string[] {
  const texts = textsByHand(live, publicText);
  const words = texts.flatMap((text) => [...text.split(/[\s"']+/), ...text.split(/[\s"',;=:@/&?]+/)]);
  return [...texts, ...[...new Set(words)].filter((word) => !publicText.has(word))];
}

/** With `AUTH_METHOD = "drover"`, the name of the task "drover" has not become a secret. */
function namedSecrets(job: Job | null): string[] {
  if (!job) return [];
  const groups = groupsOf(job);
  const names = [job.ID, ...[...groups, ...groups.flatMap(({ Tasks }) => Tasks ?? [])].map(({ Name }) => Name)];
  return underSecretKeys(job, false).filter((value) => !names.includes(value));
}

function underSecretKeys(value: unknown, inUserMap: boolean): string[] {
  return entriesOf(value).flatMap(([key, inner]) => {
    if (typeof inner !== 'string') return underSecretKeys(inner, inUserMap || USER_MAPS.has(key));
    return inUserMap && looksSecret(key) ? [inner] : [];
  });
}

function entriesOf(value: unknown): [string, unknown][] {
  return typeof value === 'object' && value !== null ? Object.entries(value) : [];
}
