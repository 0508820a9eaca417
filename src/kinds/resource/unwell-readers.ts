/** A reader that is not up shows nothing about a value, so a Variable that only such jobs read has not been seen to work. */
import { explained } from '../../decide/evidence.js';
import { isWrittenBy, type Owner } from '../../decide/ownership.js';
import { maskedVerdict } from '../../decide/reasons.js';
import { redactorFor } from '../../decide/redactor.js';
import { readable } from '../../ledger/ledger.js';
import type { JobKey } from '../../model/identity.js';
import { groupsOf, keepsRunning, kindOf } from '../../model/job.js';
import { type Verdict, verdictOf } from '../../model/record.js';
import type { Fields, Items } from '../../model/resource.js';
import { readVitals, type Vitals } from '../job/vitals.js';
import type { ResourceContext, Tools } from './context.js';

export interface ReaderVitals extends Vitals {
  readonly key: JobKey;
  /** The same pass gives it an outcome of its own. */
  readonly isOwn: boolean;
  readonly isCertain: boolean;
}

/** The services that surely read the Variable, and those of this pass that may. Only those that `wants` picks are read. */
export async function readersNow(
  { cluster, readers, selects }: Tools,
  variable: JobKey,
  owner: Owner,
  wants: (key: JobKey, isOwn: boolean) => boolean = () => true,
): Promise<ReaderVitals[]> {
  const all = (await readers.of(variable, null)).map(async ({ key, file, isCertain }) => {
    const record = readable(cluster.ledger(key.region).record(key));
    const isOwn = record !== null && isWrittenBy(record, owner) && selects({ ...key, file });
    const vitals = (isCertain || isOwn) && wants(key, isOwn) ? await readVitals(cluster, key) : null;
    if (!vitals || !keepsRunning(kindOf(vitals.live)) || groupsOf(vitals.live).every(({ Count }) => Count === 0))
      return [];
    return { ...vitals, key, isOwn, isCertain };
  });
  return (await Promise.all(all)).flat();
}

export function isUnwell({ state }: Vitals): boolean {
  return state !== 'up';
}

/** It holds nothing and undoes nothing, since the old value did no better. */
export function unproved(readers: readonly Vitals[]): Verdict<string> {
  const names = readers.map(({ live }) => `"${live.ID}"`).join(', ');
  const summary = `written, but not seen to work: ${names} reads it and is not up. Repair or stop that job`;
  return verdictOf('unknown', summary, { final: false });
}

/** For a value that is already there, and was never seen to work. */
export async function judgeReadersNow(context: ResourceContext, items: Fields): Promise<Verdict> {
  const readers = await readersNow(context, context.assessment.key, context.permit.attribution().owner);
  const unwell = readers.filter((one) => one.isCertain && isUnwell(one));
  const reasons = unwell.flatMap(({ live, reasons }) => reasons.map((reason) => `job "${live.ID}", ${reason}`));
  const outcome = unwell.some(({ state }) => state === 'down') ? 'failed' : 'unknown';
  const verdict =
    unwell.length === 0
      ? verdictOf<string>('deployed', 'matches Git, and the jobs that read it are up')
      : verdictOf(outcome, explained('matches Git, but a job that reads it is not up', reasons), { reasons });
  return maskedVerdict(verdict, redactorFor(Object.values(items as Items), null));
}
