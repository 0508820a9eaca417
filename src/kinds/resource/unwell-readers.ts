/** A reader that is not up shows nothing about a value, so a Variable that only such jobs read has not been seen to work. */
import { explained } from '../../decide/evidence.js';
import { isWrittenBy, type Owner } from '../../decide/ownership.js';
import { maskedVerdict } from '../../decide/reasons.js';
import { redactorFor } from '../../decide/redactor.js';
import { readable } from '../../ledger/ledger.js';
import type { JobKey } from '../../model/identity.js';
import { type Verdict, verdictOf } from '../../model/record.js';
import type { Fields, Items } from '../../model/resource.js';
import { readVitals, type Vitals } from '../job/vitals.js';
import type { ResourceContext, Tools } from './context.js';

export interface UnwellReader extends Vitals {
  /** The same source manages it, so its own outcome is on the commit. */
  readonly isOwn: boolean;
}

/** The jobs that surely read the Variable, and are not up. */
export async function unwellReaders(
  { cluster, readers }: Tools,
  variable: JobKey,
  owner: Owner,
): Promise<UnwellReader[]> {
  const found = (await readers.of(variable, null)).filter(({ isCertain }) => isCertain);
  const unwell = found.map(async ({ key }) => {
    const [vitals, record] = [await readVitals(cluster, key), readable(cluster.ledger(key.region).record(key))];
    return vitals && vitals.state !== 'up' ? { ...vitals, isOwn: record !== null && isWrittenBy(record, owner) } : [];
  });
  return (await Promise.all(unwell)).flat();
}

/** It holds nothing and undoes nothing, since the old value did no better. */
export function unproved(readers: readonly Vitals[]): Verdict<string> {
  const names = readers.map(({ live }) => `"${live.ID}"`).join(', ');
  const summary = `written, but not seen to work: ${names} reads it and is not up. Repair or stop that job`;
  return verdictOf('unknown', summary, { final: false });
}

/** For a value that is already there, and was never seen to work. */
export async function judgeReadersNow(context: ResourceContext, items: Fields): Promise<Verdict> {
  const unwell = await unwellReaders(context, context.assessment.key, context.permit.attribution().owner);
  const reasons = unwell.flatMap(({ live, reasons }) => reasons.map((reason) => `job "${live.ID}", ${reason}`));
  const outcome = unwell.some(({ state }) => state === 'down') ? 'failed' : 'unknown';
  const verdict =
    unwell.length === 0
      ? verdictOf<string>('deployed', 'matches Git, and the jobs that read it are up')
      : verdictOf(outcome, explained('matches Git, but a job that reads it is not up', reasons), { reasons });
  return maskedVerdict(verdict, redactorFor(Object.values(items as Items), null));
}
