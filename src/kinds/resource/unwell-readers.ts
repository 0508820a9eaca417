/** A reader that is not up shows nothing about a value, so a Variable that only such jobs read has not been seen to work. */
import { explained } from '../../decide/evidence.js';
import { isWrittenBy, type Owner } from '../../decide/ownership.js';
import { maskedVerdict } from '../../decide/reasons.js';
import { redactorFor } from '../../decide/redactor.js';
import { settleTime } from '../../decide/resources/restarts.js';
import { readable } from '../../ledger/ledger.js';
import type { JobKey } from '../../model/identity.js';
import { groupsOf, keepsRunning, kindOf } from '../../model/job.js';
import { type Verdict, verdictOf } from '../../model/record.js';
import type { Fields, Items } from '../../model/resource.js';
import { readVitals, type Vitals } from '../job/vitals.js';
import type { ResourceContext, Tools } from './context.js';

export interface ReaderVitals extends Vitals {
  /** The same pass gives it an outcome of its own. */
  readonly isOwn: boolean;
}

/** The services that surely read the Variable. */
export async function readersNow(
  { cluster, readers, selects }: Tools,
  variable: JobKey,
  owner: Owner,
): Promise<ReaderVitals[]> {
  const found = (await readers.of(variable, null)).filter(({ isCertain }) => isCertain);
  const all = found.map(async ({ key, file }) => {
    const [vitals, record] = [await readVitals(cluster, key), readable(cluster.ledger(key.region).record(key))];
    if (!vitals || !keepsRunning(kindOf(vitals.live)) || groupsOf(vitals.live).every(({ Count }) => Count === 0))
      return [];
    return { ...vitals, isOwn: record !== null && isWrittenBy(record, owner) && selects({ ...key, file }) };
  });
  return (await Promise.all(all)).flat();
}

export function isUnwell({ state }: Vitals): boolean {
  return state !== 'up';
}

/** Watches readers of which none was well before the write. A task that has just started shows nothing yet. */
export class Recovery {
  private upSince: number | undefined;

  /** `wait`: they may yet recover. `limit` is how long they get to come up. */
  judge(readers: readonly Vitals[], { waited, limit }: { waited: number; limit: number }): 'up' | 'wait' | 'down' {
    this.upSince = readers.some(isUnwell) ? undefined : (this.upSince ?? waited);
    if (this.upSince === undefined) return waited >= limit ? 'down' : 'wait';
    const settle = readers.length === 0 ? 0 : settleTime(readers.flatMap(({ live }) => groupsOf(live)));
    return waited - this.upSince >= settle ? 'up' : 'wait';
  }
}

/** It holds nothing and undoes nothing, since the old value did no better. */
export function unproved(readers: readonly Vitals[]): Verdict<string> {
  const names = readers.map(({ live }) => `"${live.ID}"`).join(', ');
  const summary = `written, but not seen to work: ${names} reads it and is not up. Repair or stop that job`;
  return verdictOf('unknown', summary, { final: false });
}

/** For a value that is already there, and was never seen to work. */
export async function judgeReadersNow(context: ResourceContext, items: Fields): Promise<Verdict> {
  const unwell = (await readersNow(context, context.assessment.key, context.permit.attribution().owner)).filter(
    isUnwell,
  );
  const reasons = unwell.flatMap(({ live, reasons }) => reasons.map((reason) => `job "${live.ID}", ${reason}`));
  const outcome = unwell.some(({ state }) => state === 'down') ? 'failed' : 'unknown';
  const verdict =
    unwell.length === 0
      ? verdictOf<string>('deployed', 'matches Git, and the jobs that read it are up')
      : verdictOf(outcome, explained('matches Git, but a job that reads it is not up', reasons), { reasons });
  return maskedVerdict(verdict, redactorFor(Object.values(items as Items), null));
}
