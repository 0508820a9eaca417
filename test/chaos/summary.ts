// The figures of a campaign. Versions, rollbacks and prunes are counted as Nomad showed them.
import { idOf, isResource } from './cast.ts';
import type { Evidence, Version } from './evidence.ts';

export function tally({ commits, versions, statuses, smokes, collections, presses }: Evidence): string[] {
  const count = (made: Version['made'], of: 'jobs' | 'resources') =>
    versions.filter((one) => one.made === made && isResource(idOf(one.subject)) === (of === 'resources')).length;
  const [byNomad, byDrover, ofValues] = [
    count('revert', 'jobs'),
    count('restore', 'jobs'),
    count('restore', 'resources'),
  ];
  const [jobs, resources] = [count('stop', 'jobs'), count('stop', 'resources')];
  const green = statuses.filter(({ state }) => state === 'success');
  return [
    `${new Set(commits.map(({ sha }) => sha)).size} commits`,
    `${versions.length} versions (${versions.filter(({ subject }) => isResource(idOf(subject))).length} of resources)`,
    `${statuses.length} statuses (${green.length} green, ${green.filter(({ subject }) => !subject).length} of those summaries)`,
    `${byNomad + byDrover + ofValues} rollbacks (${byNomad} of jobs by Nomad, ${byDrover} of jobs by Drover, ${ofValues} of a Variable)`,
    `${jobs + resources} prunes (${jobs} of jobs, ${resources} of resources)`,
    `${smokes.length} smoke tests`,
    `${collections.length} collected jobs (${presses.filter(({ isAskedFor }) => isAskedFor).length} waited for a retry)`,
  ];
}
