/** The managed jobs that Git no longer has. */
import type { Observation, SurveyedOrphan } from '../decide/survey.js';
import type { Rendering, RenderProblem } from '../model/desired.js';
import { describeError } from '../model/errors.js';
import { keyText } from '../model/identity.js';
import type { JobRecord } from '../model/record.js';
import { entryLabel } from '../model/report.js';
import { redact } from '../model/secrets.js';
import type { NomadClient } from '../nomad/client.js';
import { readJob } from '../nomad/jobs.js';
import type { FateSearch } from './fate.js';

export interface OrphanSearch extends Omit<FateSearch, 'jobs' | 'packs' | 'openRegistry'> {
  /** The records that this pass answers for. */
  readonly own: readonly JobRecord[];
  readonly rendering: Rendering;
  readonly observed: ReadonlyMap<string, Observation>;
}

const IN_BROKEN_FILE = 'its file now gives another job, which is invalid. It is left as it is until that is fixed';

function unknown({ key, file }: JobRecord, summary: string): RenderProblem {
  return { ...key, file, outcome: 'unknown', summary: redact(summary, []) };
}

/** A job whose file is broken has not been removed, and one that the list leaves out may only be hidden. */
export async function findOrphans(
  nomad: NomadClient,
  { own, rendering, observed, ...search }: OrphanSearch,
): Promise<{ orphans: SurveyedOrphan[]; problems: RenderProblem[] }> {
  const wanted = new Set(rendering.jobs.map(({ key }) => keyText(key)));
  const named = new Set(rendering.problems.map(entryLabel));
  const broken = new Set(rendering.problems.map(({ file }) => file));
  const missing = own.filter(({ key }) => !wanted.has(keyText(key)) && !named.has(keyText(key)));
  const gone = missing.filter(({ file }) => !broken.has(file));
  const problems = missing.filter(({ file }) => broken.has(file)).map((record) => unknown(record, IN_BROKEN_FILE));
  if (gone.length === 0) return { orphans: [], problems };

  const finder = new (await import('./fate.js')).FateFinder({
    ...search,
    jobs: rendering.jobs,
    packs: rendering.packs,
    openRegistry: rendering.openRegistry,
  });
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
        return [{ record, stub, live, fate: await finder.fateOf(record) }];
      } catch (error) {
        problems.push(unknown(record, describeError(error)));
        return [];
      }
    }),
  );
  return { orphans: orphans.flat(), problems };
}
