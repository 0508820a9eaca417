/** What a survey makes of the records and the job lists, beyond the jobs that Git wants. */
import { claimOn, isWrittenBy, type Owner } from './ownership.js';
import type { Observation, Survey } from './survey.js';
import type { Rendering } from '../model/desired.js';
import { DroverError } from '../model/errors.js';
import { type JobKey, keyText, sameSource } from '../model/identity.js';
import type { Project, Selectable } from '../model/project.js';
import { isPruned, type JobRecord } from '../model/record.js';
import type { Snapshot } from '../model/snapshot.js';

/** Throws for a survey that found nothing to do, which is more likely a slip than a wish. */
export function refuseEmpty(
  { snapshot, project, assessments, resources, problems, orphans }: Survey,
  rendering: Rendering,
  { only, allowEmpty }: { only: readonly string[]; allowEmpty: boolean },
): void {
  if (
    rendering.jobs.length + rendering.problems.length + project.resources.size === 0 &&
    !((allowEmpty && orphans.length + resources.length > 0) || orphans.some(({ fate }) => fate.is === 'dropped'))
  ) {
    const where = snapshot.source.path === '' ? '' : ` under ${snapshot.source.path}`;
    const prune = orphans.length + resources.length > 0 ? ' To prune the last jobs, sync with --allow-mass-prune.' : '';
    throw new DroverError(
      `found no job files${where}`,
      (project.unnamedPacks[0] ?? 'Name the folder that holds them: a job file has a top-level "job" block.') + prune,
    );
  }
  if (only.length > 0 && assessments.length + resources.length + problems.length + orphans.length === 0) {
    throw new DroverError(
      `--only ${only.join(', ')} matches no job`,
      'It takes a glob of the id, namespace/id, region/namespace/id or file.',
    );
  }
}

export function selectedIn({ assessments, resources, problems, orphans }: Survey): Selectable[] {
  const known = [...assessments.map(({ desired }) => desired), ...resources, ...orphans.map(({ record }) => record)];
  return [...known.map(({ key, file }) => ({ ...key, file })), ...problems];
}

/** Without its `drover.toml`, a folder's jobs would start a second time, in the default namespace and under no name. */
export function refuseLostSettings({ file }: Project, owner: Owner, records: readonly JobRecord[]): void {
  const isLeft = (one: JobRecord): boolean =>
    one.owner !== null && !isPruned(one) && sameSource(one.source, owner.source);
  const named = file === null && (owner.source.origin ?? owner.source.root) !== null ? records.find(isLeft) : undefined;
  if (!named) return;
  throw new DroverError(
    `this folder was deployed as "${named.owner}", and has no drover.toml now`,
    'Put the file back. If it is meant to be gone, sync once with --adopt, and release the jobs that are left.',
  );
}

export function uncommittedSettings(
  { uncommitted, source }: Snapshot,
  project: Project,
  own: readonly Pick<JobRecord, 'file'>[],
): string[] {
  const settings = project.file ?? (source.path === '' ? 'drover.toml' : `${source.path}/drover.toml`);
  return uncommitted.size === 0
    ? []
    : [settings, ...project.resources.keys(), ...own.map(({ file }) => file)].filter((file) => uncommitted.has(file));
}

export function prunedJobs(
  observed: ReadonlyMap<string, Observation>,
  records: readonly JobRecord[],
  owner: Owner,
): Survey['pruned'] {
  return records
    .filter((record) => isPruned(record) && isWrittenBy(record, owner))
    .map((record) => {
      const stub = observed.get(record.key.region)?.stubs?.get(keyText(record.key));
      return {
        record,
        collected: !stub,
        revived: stub?.Stop === false,
        running: stub?.Stop === true && stub.counts.running + stub.counts.starting > 0,
      };
    });
}

export function unmanagedJobs(
  observed: ReadonlyMap<string, Observation>,
  records: readonly JobRecord[],
  { jobs }: Rendering,
): JobKey[] {
  const managed = new Set([...records.filter((record) => !isPruned(record)), ...jobs].map(({ key }) => keyText(key)));
  return [...observed].flatMap(([region, { stubs }]) =>
    [...(stubs ?? [])]
      .filter(([name, stub]) => !managed.has(name) && !stub.ParentID && !stub.Stop)
      .map(([, stub]) => ({ region, namespace: stub.Namespace, id: stub.ID })),
  );
}

/** The records that this source has under another `name`: those of jobs that Git wants, their open rollouts, and the rest. */
export function underOtherNames(
  records: readonly JobRecord[],
  owner: Owner,
  { jobs }: Rendering,
): Record<'taken' | 'open' | 'left', JobRecord[]> {
  const others = records.filter(
    (one) => one.owner !== owner.name && claimOn(one, owner) === 'moved' && sameSource(one.source, owner.source),
  );
  const wanted = new Set(others.length === 0 ? [] : jobs.map(({ key }) => keyText(key)));
  const isWanted = ({ key }: JobRecord): boolean => wanted.has(keyText(key));
  const taken = others.filter(isWanted);
  const open = taken.filter(({ rollout }) => !rollout.verdict?.final);
  return { taken, open, left: others.filter((one) => !isWanted(one)) };
}

export function leftBehind({ key, owner }: JobRecord): string {
  const name = keyText(key);
  return `this commit does not have ${name}, so it stays with "${owner}" and keeps running; "drover release ${name}" lets go of it`;
}
