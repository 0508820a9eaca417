import { idOf } from './cast.ts';
import type { Commit, Evidence, Violation } from './evidence.ts';

export interface Note {
  at: number;
  text: string;
}

type Line = Note & { subject?: string | null; sha?: string };

function describe({ sha, parent, wants, slip }: Commit, before?: Commit): string {
  const changed = Object.keys({ ...before?.wants, ...wants }).filter((one) => wants[one] !== before?.wants[one]);
  const changes = new Set(changed.map((subject) => `${idOf(subject)} ${wants[subject] ?? 'removed'}`));
  const how = parent === before?.sha ? '' : ` (forced, child of ${parent?.slice(0, 7)})`;
  return `git    ${sha.slice(0, 7)}${how}: ${[...changes, ...(slip ? [slip] : [])].join(', ')}`;
}

/** Everything in order of time; or, for a violation, the faults and what concerns its subject and its commit. */
export function timeline(evidence: Evidence, notes: Note[], about?: Violation): string[] {
  const { commits, versions, allocations, starts, smokes, statuses } = evidence;
  const lines: Line[] = [
    ...commits.map((commit, index) => ({ at: commit.at, text: describe(commit, commits[index - 1]) })),
    ...versions.flatMap(({ subject, revision = 'gone', number, made, at, healthyAt }) => {
      const name = `nomad  ${subject} ${revision}${number === undefined ? '' : ` (v${number})`}`;
      const healthy = healthyAt !== undefined && healthyAt > at;
      return [
        { at, subject, text: `${name}: ${made}` },
        ...(healthy ? [{ at: healthyAt, subject, text: `${name}: healthy` }] : []),
      ];
    }),
    ...allocations.flatMap(({ subject, cutAt: at }) =>
      at ? { at, subject, text: `nomad  ${subject}: lost a task` } : [],
    ),
    ...starts.map(({ subject, revision, at }) => ({ at, subject, text: `task   ${subject} ${revision}: started` })),
    ...smokes.map(({ number, at, passedAt }) => ({
      at,
      text: `task   smoke test of v${number}: passed ${!!passedAt}`,
    })),
    ...statuses.map(({ sha, subject, state, description, at }) => {
      return { at, subject, sha, text: `forge  ${sha.slice(0, 7)} ${subject ?? 'summary'}: ${state}, ${description}` };
    }),
    ...notes,
  ];
  const concerns = ({ subject, sha, at }: Line) =>
    !about ||
    (at <= (about.at ?? Infinity) + 2000 &&
      (subject === undefined || subject === about.subject || (sha !== undefined && sha === about.sha)));
  return lines
    .filter(concerns)
    .sort((a, b) => a.at - b.at)
    .map(({ at, text }) => `${new Date(at).toISOString().slice(11, 23)} ${text}`);
}
