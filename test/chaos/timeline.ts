import type { Evidence } from './evidence.ts';
import type { Violation } from './judge.ts';

export interface Note {
  at: number;
  text: string;
}

type Line = Note & { job?: string | null; sha?: string };

/** Everything in order of time; or, for a violation, the faults and what concerns its job and its commit. */
export function timeline(evidence: Evidence, notes: Note[], about?: Violation): string[] {
  const { commits, versions, starts, statuses } = evidence;
  const lines: Line[] = [
    ...commits.flatMap(({ sha, at, jobs }, index) => {
      const before = commits[index - 1]?.jobs ?? {};
      const changed = Object.keys({ ...before, ...jobs }).filter((job) => jobs[job] !== before[job]);
      const changes = changed.map((job) => `${job} ${jobs[job] ?? 'removed'}`).join(', ');
      return { at, text: `git    ${sha.slice(0, 7)}: ${changes}` };
    }),
    ...versions.flatMap(({ job, revision, made, at, healthyAt }) => [
      { at, job, text: `nomad  ${job} ${revision}: ${made}` },
      ...(healthyAt ? [{ at: healthyAt, job, text: `nomad  ${job} ${revision}: healthy` }] : []),
    ]),
    ...starts.map(({ job, revision, at }) => ({ at, job, text: `task   ${job} ${revision}: started` })),
    ...statuses.map(({ sha, job, state, description, at }) => {
      return { at, job, sha, text: `forge  ${sha.slice(0, 7)} ${job ?? 'summary'}: ${state}, ${description}` };
    }),
    ...notes,
  ];
  const concerns = ({ job, sha }: Line) =>
    !about || job === undefined || job === about.job || (sha !== undefined && sha === about.sha);
  return lines
    .filter(concerns)
    .sort((a, b) => a.at - b.at)
    .map(({ at, text }) => `${new Date(at).toISOString().slice(11, 23)} ${text}`);
}
