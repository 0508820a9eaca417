/** Finishes a verification or a rollback by the checks of the commit that brought the version. */
import type { Assessment } from '../../decide/assessment.js';
import { asOutdated } from '../../decide/findings.js';
import type { FollowPolicy } from '../../decide/step.js';
import { isUnderWay } from '../../decide/strays.js';
import { readable } from '../../ledger/ledger.js';
import { describeError, DroverError } from '../../model/errors.js';
import type { JobRecord } from '../../model/record.js';
import { STALE, type Work } from '../kind.js';
import type { RolloutContext } from './context.js';
import { runRollout } from './rollout.js';

export async function* followStray(context: Omit<RolloutContext, 'assessment'>, { key }: JobRecord): Work {
  const { cluster, permit, recall } = context;
  const stored = await cluster.ledger(key.region).readRecord(key);
  const record = readable(stored);
  if (!record || !isUnderWay(record)) return STALE;
  const recalled = record.commit === null ? Promise.reject(new Error('no commit has it')) : recall(record.commit, key);
  const desired = await recalled.catch((error: unknown) => {
    throw new DroverError(
      `v${record.rollout.pin?.version} has no verdict, and its checks cannot be read: ${describeError(error)}`,
      'Sync from a clone that has its commit, or run "drover rollback".',
    );
  });
  const policy = (): FollowPolicy => {
    const now = permit.policy();
    return {
      ...now,
      checksMark: undefined,
      ...desired.settings,
      ...((now.suspended ?? now.withdrawn) && { promoteAfter: null }),
    };
  };
  const found: Assessment = {
    desired,
    record,
    recordIndex: stored.index,
    stub: null,
    inspection: null,
    action: { do: 'resume' },
  };
  return yield* runRollout({ ...context, assessment: asOutdated(found), permit: { ...permit, policy } });
}
