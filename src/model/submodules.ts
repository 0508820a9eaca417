import type { Snapshot } from './snapshot.js';

/** The cause and the next step for one of `missingSubmodules`, in whole sentences. */
export function whyMissing(snapshot: Pick<Snapshot, 'whyMissing'>, submodule: string): string {
  return snapshot.whyMissing?.(submodule) ?? 'Run "git submodule update --init --recursive".';
}
