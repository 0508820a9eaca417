/** The end of a failed task's stderr, for `sync` to print. In CI that goes into a log, which many can read. */
import type { Culprit } from '../../decide/evidence.js';
import type { Redactor } from '../../decide/redactor.js';
import { keyText } from '../../model/identity.js';
import { scrub } from '../../model/secret-shapes.js';
import type { Redacted } from '../../model/secrets.js';
import { readAllocationJob, readStderrTail } from '../../nomad/rollouts.js';
import type { RolloutContext } from './context.js';
import { mayPrintSecrets } from './may-print.js';

export async function lastWords(
  { cluster, wantsLogs, assessment }: RolloutContext,
  { culprit, redact }: { readonly culprit?: Culprit; readonly redact: Redactor },
): Promise<Redacted[]> {
  const { key } = assessment.desired;
  const lines = culprit && wantsLogs ? await readStderrTail(cluster.nomad, key, culprit) : [];
  if (!culprit || lines.length === 0) return [];
  // After a rollback, the live job is not the one that failed.
  const job = await readAllocationJob(cluster.nomad, key, { ID: culprit.allocation }).catch(() => null);
  if (job && !mayPrintSecrets(cluster, key, job)) return lines.map((line) => redact(scrub(redact(line))));
  return [redact(`(withheld, as it may show a secret. To read it: drover logs ${keyText(key)} --failed)`)];
}
