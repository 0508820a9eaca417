/** A spec that was deployed from uncommitted files belongs to the first commit that a pass finds it in. */
import type { JobRecord, Managed } from '../model/record.js';

const OPENINGS = ['submit', 'found', 'verify'];

/** For a commit that has the record's spec. A heal is no commit's doing. */
export function isBroughtBy(record: Managed, commit: string | null): boolean {
  return record.commit === commit || (record.commit === null && record.rollout.cause !== 'heal');
}

/** `record`, and the history of its rollout, with `commit` where they had none. */
export function withFirstCommit<R extends Managed & Pick<JobRecord, 'checkedOut'>>(
  record: R,
  commit: string | null,
): R {
  if (record.commit === commit || !isBroughtBy(record, commit)) return record;
  const start = record.history.findLastIndex(({ event }) => OPENINGS.includes(event));
  const history = record.history.map((one, at) => (at >= start ? { ...one, commit: one.commit ?? commit } : one));
  return { ...record, commit, history, checkedOut: undefined };
}
