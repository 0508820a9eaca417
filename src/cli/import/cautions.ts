import { holdsSecret } from '../../decide/secret-shapes.js';
import { kindOf, runsToCompletion } from '../../model/job.js';
import { looksSecret } from '../../model/secrets.js';
import type { Captured } from './capture.js';

/** What to look at in a job's file before committing it. Names keys, and never their values. */
export function cautionsAbout({ live, verified }: Captured): string[] {
  const keys = [...new Set(secretKeys(live, ''))].sort();
  return [
    keys.length > 0 && `may hold a secret, in ${keys.slice(0, 5).join(', ')}${keys.length > 5 ? ' and more' : ''}`,
    !verified && 'could not be checked against the live job; run "drover plan" with a token that may plan it',
    runsToCompletion(kindOf(live)) && 'is a batch job: if Nomad collects it before the first sync, it runs again',
  ].filter((caution) => caution !== false);
}

function secretKeys(value: unknown, key: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => secretKeys(item, key));
  if (typeof value === 'object' && value !== null) {
    return Object.entries(value).flatMap(([name, field]) => secretKeys(field, name));
  }
  // NomadTokenID is the accessor of whoever registered the job, and is not written out.
  if (typeof value !== 'string' || value === '' || key === 'NomadTokenID') return [];
  return (looksSecret(key) && !/^(\$\{|\{\{)/.test(value)) || holdsSecret(value) ? [key] : [];
}
