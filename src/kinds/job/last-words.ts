/** The end of a failed task's stderr, for `sync` to print. In CI that goes into a log, which many can read. */
import type { Culprit } from '../../decide/evidence.js';
import type { Redactor } from '../../decide/redactor.js';
import { outputMask } from '../../decide/task-output.js';
import { readable } from '../../ledger/ledger.js';
import { keyText } from '../../model/identity.js';
import type { Redacted } from '../../model/secrets.js';
import { readAllocationJob, readStderrTail } from '../../nomad/rollouts.js';
import type { RolloutContext } from './context.js';
import { renderedProvenance, whyWithheld } from './withholding.js';

const UNREAD = 'its job could not be read';

/** Any task can fetch a secret and print it, so its words are passed on only when asked for. */
export async function lastWords(
  { cluster, wantsLogs, assessment: { desired } }: RolloutContext,
  { culprit, redact }: { readonly culprit?: Culprit; readonly redact: Redactor },
): Promise<Redacted[]> {
  const [{ key }, { nomad }] = [desired, cluster];
  if (!culprit) return [];
  const command = `drover logs ${keyText(key)} --failed`;
  if (!wantsLogs) return [redact(`(to read it: ${command})`)];
  const lines = await readStderrTail(nomad, key, culprit);
  if (lines.length === 0) return [redact(`(none was read. For its stdout too: ${command})`)];
  const record = readable(cluster.ledger(key.region).remembered(key));
  // After a rollback, the live job is not the one that failed.
  const why = await readAllocationJob(nomad, key, { ID: culprit.allocation })
    .then((job) => (job ? whyWithheld(nomad, job, renderedProvenance(record, desired)) : UNREAD))
    .catch(() => UNREAD);
  if (why !== null) return [redact(`(withheld, since ${why}. To read it: ${command} --show-secrets)`)];
  return lines.map(outputMask());
}
