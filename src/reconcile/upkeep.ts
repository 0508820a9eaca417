/** Writes to the ledger that start and stop nothing. If one fails, the next pass makes it. */
import { isDeepStrictEqual } from 'node:util';
import type { Assessment } from '../decide/assessment.js';
import { claimOn } from '../decide/ownership.js';
import { refreshed } from '../decide/records.js';
import { cleanCommit, type Survey } from '../decide/survey.js';
import type { JobRecord } from '../model/record.js';
import type { Cluster } from '../cluster/cluster.js';
import { forget } from './pruner.js';

/** Few enough at a time that rollouts are not kept waiting behind them. */
const AT_ONCE = 8;

/** Brings records up to date with files and settings that changed while their jobs did not. Returns the first error. */
export async function tidyLedger(cluster: Cluster, survey: Survey, isCurrent: () => boolean): Promise<unknown> {
  const { owner } = survey;
  const refresh = (record: JobRecord, assessment: Assessment): JobRecord | undefined => {
    const { action, desired } = assessment;
    const claim = claimOn(record, owner);
    // A job that changes hands with its spec as it was has no rollout to write the new owner.
    const inherited = claim !== 'foreign' && (action.do === 'keep' || action.do === 'resume');
    const isOurs = claim === 'ours' || inherited;
    // A rollout writes the whole record itself. Only `protect` cannot wait for one that may be barred.
    const left =
      action.do === 'follow' ||
      (action.do === 'apply' && record.protect === desired.settings.protect && !record.removal);
    // Another pass may have announced a stop since the survey, and that must stay.
    if (!isOurs || left || record.removal?.until !== undefined || record.specHash !== assessment.record?.specHash)
      return undefined;
    const next = refreshed(record, assessment, owner);
    return isDeepStrictEqual(next, record) ? undefined : next;
  };
  const chores = [
    ...survey.assessments
      .filter((one) => one.record && !one.unsettled && isBehind(one.record, one, survey) && refresh(one.record, one))
      .map(
        (one) => () =>
          cluster.ledger(one.desired.key.region).updateRecord(one.desired.key, (record) => refresh(record, one)),
      ),
    ...survey.pruned
      .filter(({ record, collected }) => collected && record.commit !== cleanCommit(survey))
      .map(
        ({ record }) =>
          () =>
            forget(cluster, record),
      ),
  ].values();
  let failure: unknown;
  const work = async (): Promise<void> => {
    for (const chore of chores) {
      if (failure === undefined && isCurrent()) await chore().catch((error: unknown) => (failure ??= error));
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return failure;
}

/** A quick test that spares the usual, unchanged job a deep comparison. */
function isBehind(record: JobRecord, { desired, inspection, presence }: Assessment, { owner }: Survey): boolean {
  return (
    inspection !== null ||
    record.removal !== undefined ||
    (presence?.checked !== undefined && presence.checked !== record.rollout.pin?.checked) ||
    record.inputs.hash !== desired.inputs.hash ||
    record.file !== desired.file ||
    record.protect !== desired.settings.protect ||
    record.owner !== owner.name ||
    record.source.path !== owner.source.path ||
    record.source.root !== owner.source.root
  );
}
