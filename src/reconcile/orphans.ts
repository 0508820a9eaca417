/** The managed jobs that Git no longer has. */
import type { Assessment } from '../decide/assessment.js';
import { displacementOf, lackingValues } from '../decide/displacement.js';
import type { Survey, SurveyedOrphan } from '../decide/survey.js';
import type { Rendering, RenderProblem } from '../model/desired.js';
import { describeError } from '../model/errors.js';
import { keyText } from '../model/identity.js';
import type { JobRecord } from '../model/record.js';
import type { NomadClient } from '../nomad/client.js';
import { readJob } from '../nomad/jobs.js';
import type { Observation } from './observe.js';

export interface OrphanSearch extends Pick<Survey, 'project' | 'owner'> {
  readonly records: readonly JobRecord[];
  readonly rendering: Rendering;
  readonly observed: ReadonlyMap<string, Observation>;
}

/** A job whose file is broken has not been removed, and one that the list leaves out may only be hidden. */
export async function findOrphans(
  nomad: NomadClient,
  { records, rendering, observed, project, owner }: OrphanSearch,
): Promise<{ orphans: SurveyedOrphan[]; problems: RenderProblem[] }> {
  const wanted = new Set(rendering.jobs.map(({ key }) => keyText(key)));
  const broken = new Set(rendering.problems.flatMap((one) => [one.file, `${one.region}/${one.namespace}/${one.id}`]));
  const files = new Set(rendering.jobs.map(({ file }) => file));
  const gone = records.filter(
    ({ key, file }) => !wanted.has(keyText(key)) && !broken.has(file) && !broken.has(keyText(key)),
  );
  const problems: RenderProblem[] = [];
  const orphans = await Promise.all(
    gone.map(async (record): Promise<SurveyedOrphan[]> => {
      const stub = observed.get(record.key.region)?.stubs?.get(keyText(record.key)) ?? null;
      try {
        const job = stub ?? (await readJob(nomad, record.key));
        const live = job && {
          CreateIndex: job.CreateIndex,
          SubmitTime: job.SubmitTime,
          ParentID: job.ParentID ?? '',
          Stop: job.Stop === true,
        };
        const successors = files.has(record.file) ? rendering.jobs.filter(({ file }) => file === record.file) : [];
        const displaced = displacementOf(record, successors, owner);
        return [{ record, stub, live, dropped: project.drops(record.file), displaced }];
      } catch (error) {
        problems.push({ ...record.key, file: record.file, outcome: 'unknown', summary: describeError(error) });
        return [];
      }
    }),
  );
  return { orphans: orphans.flat(), problems };
}

/** A job that is new only because a value from outside Git is missing waits, like one that the lack would change. */
export function holdBackSuccessors(assessments: Assessment[], orphans: readonly SurveyedOrphan[]): Assessment[] {
  const predecessors = new Map(orphans.flatMap(({ record, displaced }) => (displaced ? [[record.file, record]] : [])));
  if (predecessors.size === 0) return assessments;
  return assessments.map((assessment) => {
    const predecessor = assessment.record ? undefined : predecessors.get(assessment.desired.file);
    const summary = predecessor && assessment.action.do === 'apply' && lackingValues(predecessor, assessment.desired);
    return summary ? { ...assessment, action: { do: 'report', outcome: 'waiting', summary } } : assessment;
  });
}
