/** Tells a revert from any other change by hand. */
import { type Action, mayBeRevert } from '../../decide/action.js';
import type { Inspection } from '../../decide/assessment.js';
import { revertedTo } from '../../decide/rollback.js';
import type { EarlierVersion, JobRecord } from '../../model/record.js';
import type { NomadClient } from '../../nomad/client.js';
import { readVersions, wasScaledTo } from '../../nomad/jobs.js';
import { findByCommit } from './old-versions.js';
import type { Recall } from './restore.js';
import { pinOf } from './submit.js';

/** `found` with what further calls show. Each is made only while it could change the action. */
export async function withReverts(
  { nomad, recall }: { nomad: NomadClient; recall: Recall },
  record: JobRecord,
  found: Inspection,
  actionGiven: (inspection: Inspection) => Action,
): Promise<Inspection> {
  const { live } = found;
  if (!live) return found;
  let inspection = found;
  const isTakenForEdit = mayBeRevert(actionGiven(found), record, found);
  if (isTakenForEdit) {
    const byCommit = live.stopped ? null : await findByCommit({ nomad, recall }, record, live.jobModifyIndex);
    inspection = { ...inspection, byCommit };
  }
  const action = actionGiven(inspection);
  const isSpared = action.do === 'follow' ? action.reverted : action.do === 'report' && inspection.byCommit === null;
  if (isSpared && inspection.onlyCounts)
    inspection = { ...inspection, wasScaled: await wasScaledTo(nomad, record.key, live.jobModifyIndex) };
  const mayBeBuried = (isTakenForEdit || inspection.wasScaled) && live.version > (record.rollout.pin?.version ?? 0) + 1;
  return mayBeBuried ? { ...inspection, buriedRevert: await findBuriedRevert(nomad, record) } : inspection;
}

/** The version that someone reverted to, if they then went on to scale, edit or stop the job before a pass had seen that. */
async function findBuriedRevert(nomad: NomadClient, record: JobRecord): Promise<EarlierVersion | undefined> {
  const { key, keepCount, rollout } = record;
  const versions = (await readVersions(nomad, key)).map((one) => pinOf(one, keepCount));
  for (const [at, next] of versions.entries()) {
    const version = versions[at + 1];
    if (!version || version.fingerprint === rollout.pin?.fingerprint) break;
    const to = version.jobModifyIndex > (rollout.pin?.jobModifyIndex ?? Infinity) && revertedTo(record, version);
    if (to && !(await wasScaledTo(nomad, key, version.jobModifyIndex, next.jobModifyIndex))) return to;
  }
  return undefined;
}
