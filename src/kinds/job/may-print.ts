import type { Cluster } from '../../cluster/cluster.js';
import { isHandedSecrets } from '../../decide/node-secrets.js';
import { readable } from '../../ledger/ledger.js';
import type { JobKey } from '../../model/identity.js';
import type { Job } from '../../model/job.js';
import { mayHoldPrivate } from '../../model/record.js';

/** A task can print anything of a secret that it holds, so what such a task says is not passed on unasked. */
export function mayPrintSecrets(cluster: Pick<Cluster, 'ledger'>, key: JobKey, job: Job): boolean {
  const record = readable(cluster.ledger(key.region).remembered(key));
  return isHandedSecrets(job) || (record !== null && mayHoldPrivate(record));
}
