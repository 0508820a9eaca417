// A sound history, for the judge's tests to spoil.
import { idOf, MIGRATION, PASSWORD, SERVICES, subjectOf } from './cast.ts';
import type { Commit, Evidence, Status, Version } from './evidence.ts';

/** A subject that has an id, or is written out. */
export const at = (id: string) => (/^(eu|us)\//.test(id) ? id : subjectOf(id));

export function version(id: string, revision: string | undefined, time: number, rest: Partial<Version> = {}): Version {
  const healthyAt = revision && !revision.endsWith('-bad') ? time + 1 : undefined;
  const made = revision ? 'register' : 'stop';
  return { subject: at(id), revision, made, since: time, at: time, healthyAt, ...rest };
}

export function status(sha: string, state: string, time: number, id?: string): Status {
  return { sha, subject: id ? at(id) : null, state, description: '', at: time };
}

export function commit(sha: string, parent: string | undefined, time: number, ids: Record<string, string>): Commit {
  const wants = Object.entries(ids).map(([id, revision]) => [at(id), revision]);
  return { sha, parent, at: time, wants: Object.fromEntries(wants) };
}

const STAGES = ['eu/default/staged', 'us/default/staged'];
const FIRST = ['reverting', 'measured', 'smoked', 'reader', PASSWORD, 'local-1', 'guest-1', MIGRATION, STAGES[0]];
export const A = Object.fromEntries([...FIRST, 'api', STAGES[1]].map((id) => [id, '1']));
export const B = { ...A, reverting: '2-bad', measured: '2-sick', [PASSWORD]: '2-bad' };
const { 'guest-1': _pruned, ...kept } = A;
export const C = { ...kept, migrate: '3', api: '3', 'local-1': '3' };

export const SECRET = 'Qa1b2c3d4e5f6a7b8/+=&z9f8e7d6c5b4a3f2e';

/** A first deployment; three bad changes, which are rolled back; then their revert, a migration, its dependant and a prune. */
export function sound(): Evidence {
  const versions = [
    ...['unmanaged', 'foreign', 'acl-policy/team-unmanaged'].map((id) => version(id, '1', 1)),
    ...FIRST.map((id) => version(id, '1', 11, { number: 0 })),
    ...['api', STAGES[1]].map((id) => version(id, '1', 13)),
    version('reverting', '2-bad', 21),
    version('measured', '2-sick', 21, { healthyAt: undefined }),
    version(PASSWORD, '2-bad', 21),
    version('reverting', '1', 23, { made: 'revert' }),
    version('measured', '1', 23, { made: 'restore' }),
    version(PASSWORD, '1', 23, { made: 'restore' }),
    version(MIGRATION, '3', 31),
    version('local-1', '3', 31),
    version('api', '3', 33),
    version('guest-1', undefined, 35),
  ];
  const tasks = versions.filter(({ subject }) => idOf(subject) in SERVICES || idOf(subject) === MIGRATION);
  return {
    commits: [commit('a', undefined, 10, A), commit('b', 'a', 20, B), commit('c', 'b', 30, C)],
    versions,
    allocations: tasks.map(({ subject, at }) => ({ subject, at })),
    collections: [],
    starts: tasks.map(({ subject, revision, at }) => ({ subject, revision: revision!, at })),
    smokes: [{ number: 0, at: 13, passedAt: 14 }],
    statuses: [
      status('a', 'pending', 11),
      status('a', 'success', 15),
      status('b', 'failure', 25),
      status('c', 'success', 34, 'api'),
      status('c', 'success', 36),
    ],
    presses: [],
    syncs: [],
    running: { [at('unmanaged')]: ['1'], [at('foreign')]: ['1'], [at('reverting')]: ['1'], [at('api')]: ['3'] },
    secrets: { 'a password': SECRET },
    outputs: [{ where: 'a page', text: 'cannot log in with (masked)' }],
    crashes: [],
    gaps: [],
  };
}
