/** A job that is down has no say in its commit, nor over its dependants, while a value that may cure it is on its way. */
import { isGood } from '../../model/outcome.js';
import type { ResourceStatus } from '../../model/status.js';
import { type Entry, shownResult } from '../entry.js';
import type { FullFinding } from '../findings.js';

type Entries = ReadonlyMap<string, Entry<FullFinding>>;

export function awaitsCure({ finding }: Entry<FullFinding>, entries: Entries): boolean {
  const isChanging = (name: string): boolean => {
    const variable = entries.get(name);
    return variable !== undefined && variable.finding.work !== 'record' && shownResult(variable) === null;
  };
  return finding.assessment?.presence?.reads?.some(isChanging) ?? false;
}

/** The job's own result still says that it is down. */
export function withCure(status: ResourceStatus, entry: Entry<FullFinding>, entries: Entries): ResourceStatus {
  const { part } = status;
  if (!awaitsCure(entry, entries) || !part?.result || isGood(part.result.outcome)) return status;
  const headline = 'it is not up, and a Variable that it reads is being changed';
  return { ...status, part: { ...part, result: null, headline } };
}
