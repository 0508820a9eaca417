// The jobs and resources of the scene. An *id* is a job's id, or KIND/NAME. A *subject* is an id in one region, written
// as Drover's commit statuses write it.

/** The services, each with its regions. */
export const SERVICES: Record<string, string[]> = {
  /** It has `auto_revert`. */
  reverting: ['us'],
  /** It has no `auto_revert`, and goes to its regions in stages. */
  staged: ['eu', 'us'],
  canary: ['us'],
  /** It depends on the migration, and takes a secret from outside Git. */
  api: ['eu'],
  /** It reads the Variable `PASSWORD`. */
  reader: ['eu'],
  /** Its canaries are held to a Prometheus query. */
  measured: ['us'],
  /** It is held to the smoke test. */
  smoked: ['us'],
};

/** Git gives them `auto_revert`. Drover takes that out of a version that it restores, which tells such a version apart. */
export const AUTO_REVERTING = ['reverting', 'canary', 'measured', 'smoked'];
export const VERIFIED = ['measured', 'smoked'];
export const MIGRATION = 'migrate';
export const SMOKE_TEST = 'smoke';
export const PASSWORD = 'variable/nomad/jobs/reader';

// The jobs below are parameterized, so they start no task and cost little.
/** They have no entry in drover.toml. */
export const LOCAL = ['local-1', 'local-2', 'local-3', 'local-4', 'local-5', 'local-6'];
/** They go to both regions. */
export const WIDE = ['wide-1', 'wide-2', 'wide-3', 'wide-4'];
/** Their files are outside the source's folder, so only a `path` brings them in. */
export const SHARED = ['shared-1', 'shared-2'];
export const CHEAP = [...LOCAL, ...WIDE, ...SHARED];
/** Its file goes into an excluded folder and back. It never changes. */
export const PARKED = 'parked';
/** It runs in the namespace that Git declares. */
export const TENANT = 'tenant';

/** No job reads these Variables. The first is a plain file, and the second is encrypted. */
export const UNREAD_VARIABLES = ['variable/app/settings', 'variable/app/keys'];
export const RESOURCES = ['namespace/shop', 'node-pool/edge', 'acl-policy/team', ...UNREAD_VARIABLES];

/** Services that the repository never has: one is unmanaged, and one has another owner. */
export const BYSTANDERS = ['unmanaged', 'foreign'];
export const UNMANAGED_POLICY = 'acl-policy/team-unmanaged';

/** Guests come and go, and so are pruned. Each has a name that no other has had. */
export const isGuest = (id: string) => /^(guest|acl-policy\/team)-\d+$/.test(id);
export const isResource = (id: string) => id.includes('/');

/**
 * A revision is a number. With "-bad" its task fails, and with "-sick" its task runs but fails its verification.
 * One that starts with "hand" was never in Git.
 */
export const isGood = (revision: string) => /^\d+$/.test(revision);

export function regionsOf(id: string): string[] {
  if (id === SMOKE_TEST) return SERVICES.smoked;
  const isWide = WIDE.includes(id) || id === UNREAD_VARIABLES[0] || /^guest-\d*[05]$/.test(id);
  return SERVICES[id] ?? (isWide ? ['eu', 'us'] : ['eu']);
}

export function subjectOf(id: string, region = regionsOf(id)[0]): string {
  if (!isResource(id)) return `${region}/${id === TENANT ? 'shop' : 'default'}/${id}`;
  const [kind, ...name] = id.split('/');
  return [kind, region, ...(kind === 'variable' ? ['default'] : []), ...name].join('/');
}

export const subjectsOf = (id: string) => regionsOf(id).map((region) => subjectOf(id, region));

export function idOf(subject: string): string {
  const [first, , ...rest] = subject.split('/');
  if (first === 'eu' || first === 'us') return rest.join('/');
  return [first, ...rest.slice(first === 'variable' ? 1 : 0)].join('/');
}

/** Where its page is, and below /api/v1 its routes. */
export function pathOf(subject: string): string {
  if (!isResource(idOf(subject))) return `/jobs/${subject}`;
  const [kind, region] = subject.split('/');
  const name = encodeURIComponent(idOf(subject).slice(kind.length + 1));
  return `/resources/${kind}/${region}/${kind === 'variable' ? 'default' : '-'}/${name}`;
}
