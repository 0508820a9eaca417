/** Masks what Nomad and tasks say about a job. */
import type { Job } from '../model/job.js';
import { looksSecret, MASK, redact } from '../model/secrets.js';
import type { Redactor } from './reasons.js';

/** The parts of a job whose keys are the user's own words. */
const USER_MAPS = new Set(['Env', 'Meta', 'Config', 'GetterOptions', 'GetterHeaders']);

/** `name=value`, as in a URL's query or a command line. */
const PARAMETER = /(?<![\w.-])([\w.-]{1,80})=(?!\(masked\))([^\s&"';,]+)/g;

/** Hides values from outside Git, the job's values under secret-looking names, and `secret_name=value`. */
export function redactorFor(secrets: readonly string[], job: Job | null, showSecrets = false): Redactor {
  if (showSecrets) return (text) => text;
  let known: string[] | undefined;
  return (text) => {
    known ??= [...secrets, ...namedSecrets(job)].flatMap((secret) =>
      secret.includes('\n') ? [secret, ...secret.split('\n')] : [secret],
    );
    const hide = (whole: string, name: string): string => (looksSecret(name) ? `${name}=${MASK}` : whole);
    return redact(text, known).replace(PARAMETER, hide);
  };
}

function namedSecrets(value: unknown, inUserMap = false): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]: [string, unknown]) => {
    if (typeof inner !== 'string') return namedSecrets(inner, inUserMap || USER_MAPS.has(key));
    return inUserMap && looksSecret(key) ? [inner] : [];
  });
}
