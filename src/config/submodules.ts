import { DroverError } from '../model/errors.js';
import type { Snapshot } from '../model/snapshot.js';
import { whyMissing } from '../model/submodules.js';

/** Refuses a snapshot that lacks a submodule which could hold jobs: they would be skipped, or look deleted. */
export async function requireSubmodules(snapshot: Snapshot, mayHoldJobs: (path: string) => boolean): Promise<void> {
  await snapshot.fetchSubmodules?.(mayHoldJobs);
  const missing = snapshot.missingSubmodules?.find(mayHoldJobs);
  if (missing === undefined) return;
  throw new DroverError(
    `the submodule ${missing} could hold jobs, and is missing`,
    `${whyMissing(snapshot, missing)} If it holds no jobs, add it to exclude in drover.toml.`,
  );
}
