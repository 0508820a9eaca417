import { groupsOf, type Job } from '../model/job.js';
import { looksSecret, redact } from '../model/secrets.js';
import type { Redactor } from './reasons.js';

/** For what Nomad and tasks say about a job: hides values from outside Git, and those under secret-looking names. */
export function redactorFor(secrets: readonly string[], job: Job | null, showSecrets = false): Redactor {
  if (showSecrets) return (text) => text;
  const named = (job ? groupsOf(job) : [])
    .flatMap((group) => group.Tasks ?? [])
    .flatMap((task) => Object.entries(task.Env ?? {}))
    .flatMap(([name, value]) => (looksSecret(name) ? [value] : []));
  const all = [...secrets, ...named].flatMap((secret) =>
    secret.includes('\n') ? [secret, ...secret.split('\n')] : [secret],
  );
  return (text) => redact(text, all);
}
