import { holdsSecret } from '../../model/secret-shapes.js';
import { kindOf, runsToCompletion } from '../../model/job.js';
import { looksSecret } from '../../model/secrets.js';
import type { Captured } from './capture.js';
import { WINDOWS_DEVICE } from './layout.js';
import type { CapturedResource } from './resources.js';

/** What to look at in a job's file before committing it. Names keys, and never their values. */
export function cautionsAbout({ live, verified }: Captured): string[] {
  return [
    aboutSecrets(live),
    !verified && 'could not be checked against the live job; run "drover plan" with a token that may plan it',
    runsToCompletion(kindOf(live)) && 'is a batch job: if Nomad collects it before the first sync, it runs again',
  ].filter((caution) => caution !== false);
}

/** What the file lacks, and what a rebuild will need for it. */
export function cautionsAboutResource({ key: { kind, id }, fields }: CapturedResource): string[] {
  if (kind === 'variable') {
    const isDevice = id.split('/').some((step) => WINDOWS_DEVICE.test(step.toLowerCase()));
    return isDevice ? ['has a name that Windows cannot check out'] : [];
  }
  return [
    aboutSecrets([fields['meta'], fields['parameters'], fields['context']]),
    fields['type'] === 'csi' &&
      'has no secrets or mount_flags, which Nomad does not give back: add any that it has, or an update erases them',
    Boolean(fields['node_id']) && 'names its node: correct node_id when the node is made anew',
    kind === 'namespace' && id === 'default' && 'differs from that of a new cluster, where sync will need --adopt',
    kind === 'acl-binding-rule' && `needs the auth method "${String(fields['auth_method'])}", which is not imported`,
  ].filter((caution) => caution !== false);
}

function aboutSecrets(value: unknown): string | false {
  const keys = [...new Set(secretKeys(value, ''))].sort();
  return keys.length > 0 && `may hold a secret, in ${keys.slice(0, 5).join(', ')}${keys.length > 5 ? ' and more' : ''}`;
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
