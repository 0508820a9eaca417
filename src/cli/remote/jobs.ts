/** What an operator shows of jobs, and finding the one that a person means. */
import { chooseJob } from '../../cluster/lookup.js';
import type { Settings } from '../../config/settings.js';
import { DroverError } from '../../model/errors.js';
import { type JobKey, keyPath } from '../../model/identity.js';
import type { HistoryEntry } from '../../model/record.js';
import { keyOfEntry } from '../../model/report.js';
import type { OperatorState } from '../../operator/facade.js';
import type { SourceStatus } from '../../operator/target-status.js';
import type { JobView } from '../../web/job-view.js';
import type { OperatorClient } from './client.js';

type WireResource = Omit<JobView, 'id'> & { readonly name: string | null };

export interface Listing {
  readonly jobs: readonly JobView[];
  readonly sources: readonly SourceStatus[];
  readonly operator: OperatorState;
}

function asView({ name, ...resource }: WireResource): JobView {
  return { ...resource, id: name, namespace: resource.namespace ?? (name === null ? null : '') };
}

export async function listAll(client: OperatorClient): Promise<Listing> {
  const { jobs, resources, ...rest } = await client.get<Listing & { resources: WireResource[] }>('/jobs');
  return { ...rest, jobs: [...jobs, ...resources.map(asView)] };
}

export async function findRemoteJob(client: OperatorClient, { flags }: Settings, text: string): Promise<JobKey> {
  const { jobs, operator } = await listAll(client);
  const known = jobs.flatMap((job) => keyOfEntry(job) ?? []);
  const query = { text, region: flags.region, namespace: flags.namespace, certain: true };
  const key = chooseJob(known, query, operator.notReady === null ? [] : [operator.notReady]);
  if (key) return key;
  throw new DroverError(
    `the operator shows you no job called "${text}"`,
    operator.notReady ?? '"drover status" lists those that it does.',
  );
}

export async function readJobView(
  client: OperatorClient,
  key: JobKey,
): Promise<{ job: JobView; history: HistoryEntry[] }> {
  type Wire = ({ job: JobView } | { resource: WireResource }) & {
    history: (Omit<HistoryEntry, 'at'> & { at: string })[];
  };
  const answer = await client.get<Wire>(keyPath(key));
  const history = answer.history.map((line) => ({ ...line, at: Date.parse(line.at) }));
  return { job: 'job' in answer ? answer.job : asView(answer.resource), history };
}
