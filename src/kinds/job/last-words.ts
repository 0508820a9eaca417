/** The end of a failed task's stderr, for `sync` to print. In CI that goes into a log, which many can read. */
import type { Culprit } from '../../decide/evidence.js';
import { isHandedSecrets } from '../../decide/node-secrets.js';
import type { Redactor } from '../../decide/redactor.js';
import { shownLine } from '../../decide/task-output.js';
import { readable } from '../../ledger/ledger.js';
import { keyText } from '../../model/identity.js';
import { mayHoldPrivate } from '../../model/record.js';
import type { Redacted } from '../../model/secrets.js';
import { readAllocationJob, readStderrTail } from '../../nomad/rollouts.js';
import type { RolloutContext } from './context.js';

/** Any task can fetch a secret and print it, so its words are passed on only when asked for. */
export async function lastWords(
  { cluster, wantsLogs, assessment }: RolloutContext,
  { culprit, redact }: { readonly culprit?: Culprit; readonly redact: Redactor },
): Promise<Redacted[]> {
  const { key } = assessment.desired;
  if (!culprit) return [];
  const command = `drover logs ${keyText(key)} --failed`;
  if (!wantsLogs) return [redact(`(to read it: ${command})`)];
  const lines = await readStderrTail(cluster.nomad, key, culprit);
  if (lines.length === 0) return [];
  // After a rollback, the live job is not the one that failed.
  const job = await readAllocationJob(cluster.nomad, key, { ID: culprit.allocation }).catch(() => null);
  const record = readable(cluster.ledger(key.region).remembered(key));
  const holdsSecrets = !job || isHandedSecrets(job) || (record !== null && mayHoldPrivate(record));
  if (holdsSecrets) return [redact(`(withheld, as it may show a secret. To read it: ${command})`)];
  return lines.map((line) => shownLine(line, redact));
}
