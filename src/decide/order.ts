/** Who waits for whom: `depends_on` and `stages`. */
import { DroverError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import { isGood, isPending, type Outcome } from '../model/outcome.js';
import type { JobSettings } from '../model/project.js';
import { entryLabel, type JobEntry } from '../model/report.js';
import { compareText, nearest } from '../model/text.js';
import { isQuery } from '../model/verification.js';

export interface Orderable {
  readonly key: JobKey;
  readonly file: string;
  readonly settings: Pick<JobSettings, 'dependsOn' | 'stages'> & Partial<Pick<JobSettings, 'verify' | 'pack'>>;
}

type Broken = Omit<JobEntry, 'summary'> & { readonly outcome: Outcome };

export interface Prerequisite {
  /** A job's key as text, or the name of one that did not render. */
  readonly name: string;
  readonly relation: 'dependency' | 'earlier stage';
  /** Set for one that did not render. */
  readonly outcome?: Outcome;
}

/** By key as text. A job that waits for nothing has no entry. */
export type Order = ReadonlyMap<string, readonly Prerequisite[]>;

/** `order`, and the resources that each job or resource waits for. */
export function withNeeds(
  order: Order,
  needsOf: (name: string) => readonly Prerequisite[] | undefined,
): Pick<Order, 'get'> {
  return { get: (name) => [...(order.get(name) ?? []), ...(needsOf(name) ?? [])] };
}

/** Throws for an unknown or ambiguous dependency, and for a cycle. */
export function resolveOrder(jobs: readonly Orderable[], broken: readonly Broken[]): Order {
  const ordered = jobs.filter(
    ({ settings }) => settings.dependsOn.length > 0 || settings.stages !== null || settings.verify?.length,
  );
  if (ordered.length === 0) return new Map();
  const byName = new Map<string, Orderable[]>();
  const byFile = new Map<string, Orderable[]>();
  const add = (index: Map<string, Orderable[]>, name: string, job: Orderable): void =>
    void (index.get(name)?.push(job) ?? index.set(name, [job]));
  for (const job of jobs) {
    add(byName, job.key.id, job);
    add(byName, `${job.key.namespace}/${job.key.id}`, job);
    add(byFile, job.file, job);
  }
  const order = new Map(
    ordered.map((job) => [
      keyText(job.key),
      [
        ...namesBefore(job).flatMap((name) => dependencies(job, name, byName, broken)),
        ...smokeTests(job, byName, broken),
        ...earlierStages(job, byFile.get(job.file) ?? [], broken),
      ].sort((a, b) => compareText(a.name, b.name)),
    ]),
  );
  refuseCycles(order, new Map(ordered.map(({ key, file }) => [keyText(key), file])));
  return order;
}

/** A pack's jobs share one `depends_on`. One that is on that list waits only for those in front of it. */
function namesBefore({ key, settings: { dependsOn, pack } }: Orderable): readonly string[] {
  const own = pack ? dependsOn.findIndex((name) => name === key.id || name === `${key.namespace}/${key.id}`) : -1;
  return own < 0 ? dependsOn : dependsOn.slice(0, own);
}

/** Git's smoke test comes before the job that it tests, or an older one would give the verdict. */
function smokeTests(
  { key, settings }: Orderable,
  byName: ReadonlyMap<string, Orderable[]>,
  broken: readonly Broken[],
): Prerequisite[] {
  const tests = (settings.verify ?? []).flatMap((check) => (isQuery(check) ? [] : check));
  // A glob can give the tests their own entry's checks.
  if (tests.some(({ job }) => job === key.id)) return [];
  return tests.flatMap((check): Prerequisite[] => {
    const name = keyText({ ...key, id: check.job });
    if (byName.get(`${key.namespace}/${check.job}`)?.some((test) => test.key.region === key.region))
      return [{ name, relation: 'dependency' }];
    const suspect = broken.find((one) => one.id === null || entryLabel(one) === name);
    return suspect ? [{ name: check.job, relation: 'dependency', outcome: suspect.outcome }] : [];
  });
}

/** The job of that name in the same region; if it does not run there, everywhere that it does. */
function dependencies(
  job: Orderable,
  name: string,
  byName: ReadonlyMap<string, Orderable[]>,
  broken: readonly Broken[],
): Prerequisite[] {
  const { region, namespace } = job.key;
  const prefer = (all: Orderable[], test: (key: JobKey) => boolean): Orderable[] =>
    all.some(({ key }) => test(key)) ? all.filter(({ key }) => test(key)) : all;
  const named = prefer(byName.get(name) ?? [], (key) => key.namespace === namespace);
  const found = prefer(named, (key) => key.region === region);
  const entry = `depends_on of ${job.file}`;
  const candidates = [...new Set(found.map(({ key }) => `${key.namespace}/${key.id}`))].sort();
  if (candidates.length > 1) {
    throw new DroverError(`${entry}: "${name}" is ambiguous`, `Write one of ${candidates.join(', ')} in drover.toml.`);
  }
  // A file that does not render may well be the one that is meant.
  const exact = found.some(({ key }) => key.region === region && (key.namespace === namespace || key.id !== name));
  const mayBe = (one: Broken): boolean =>
    one.id === null
      ? found.length === 0 || found.some(({ file }) => file === one.file)
      : name === one.id || name === `${one.namespace}/${one.id}`;
  const suspect = exact ? undefined : broken.find(mayBe);
  if (suspect) return [{ name, relation: 'dependency', outcome: suspect.outcome }];
  if (found.length > 0) return found.map(({ key }) => ({ name: keyText(key), relation: 'dependency' }));
  const guess = nearest(name, byName.keys());
  throw new DroverError(
    `${entry}: there is no job "${name}"`,
    guess
      ? `Did you mean "${guess}"?`
      : 'Name a job of this repository that drover.toml does not exclude, or take the name out.',
  );
}

function earlierStages(job: Orderable, siblings: readonly Orderable[], broken: readonly Broken[]): Prerequisite[] {
  const relation = 'earlier stage';
  const isEarlier = (region: string): boolean => stageOf(job, region) >= 0 && stageOf(job, region) < stageOf(job);
  const rendered = siblings
    .filter(({ key }) => isEarlier(key.region))
    .map(({ key }): Prerequisite => ({ name: keyText(key), relation }));
  const unrendered = broken
    .filter(({ file, region }) => file === job.file && (region === null ? stageOf(job) > 0 : isEarlier(region)))
    .map(({ region, file, outcome }): Prerequisite => {
      return { name: region === null ? file : keyText({ ...job.key, region }), relation, outcome };
    });
  return [...rendered, ...unrendered];
}

/** A region that no stage names is the agent's own, which "global" stands for. */
function stageOf({ key, settings }: Orderable, region = key.region): number {
  const indexOf = (name: string): number => settings.stages?.findIndex((regions) => regions.includes(name)) ?? -1;
  return indexOf(region) >= 0 ? indexOf(region) : indexOf('global');
}

export function hasLaterStage(job: Orderable): boolean {
  return stageOf(job) >= 0 && stageOf(job) < (job.settings.stages?.length ?? 0) - 1;
}

/** Chains are walked by recursion, here and in `obstacleFinder`. */
const LONGEST_CHAIN = 500;

function refuseCycles(order: Order, files: ReadonlyMap<string, string>): void {
  const lengths = new Map<string, number>();
  const path: string[] = [];
  const visit = (name: string): number => {
    if (path.includes(name)) {
      const cycle = [...path.slice(path.indexOf(name)), name];
      const hint =
        cycle.length === 2
          ? 'If it comes from [defaults], give this file a [[jobs]] entry with depends_on = [].'
          : 'Remove one of these from drover.toml.';
      throw new DroverError(`depends_on of ${files.get(name)} makes a cycle: ${cycle.join(' -> ')}`, hint);
    }
    let length = lengths.get(name);
    if (path.length + (length ?? 1) > LONGEST_CHAIN) {
      const what = `depends_on of ${files.get(path[0] ?? name)} makes a chain of more than ${LONGEST_CHAIN} jobs`;
      throw new DroverError(what, 'To deploy jobs one at a time, set concurrency = 1.');
    }
    if (length !== undefined) return length;
    path.push(name);
    length = 1;
    for (const before of order.get(name) ?? []) if (!before.outcome) length = Math.max(length, 1 + visit(before.name));
    path.pop();
    lengths.set(name, length);
    return length;
  };
  for (const name of [...order.keys()].sort()) visit(name);
}

/** `outcome` is null while the prerequisite has none yet. */
export interface Obstacle extends Pick<Prerequisite, 'name' | 'relation'> {
  readonly outcome: Outcome | null;
}

/** An `unknown` prerequisite has not failed: it is waited for. */
export function isFatal({ outcome }: Obstacle): boolean {
  return outcome !== null && !isPending(outcome) && outcome !== 'unknown';
}

/**
 * Makes a function that gives the worst thing in a job's way, looking through prerequisites that are themselves fine.
 * It remembers its answers, so make a new one when outcomes change.
 */
export function obstacleFinder(
  order: Pick<Order, 'get'>,
  outcomeOf: (name: string) => Outcome | null,
): (name: string) => Obstacle | null {
  const known = new Map<string, Obstacle | null>();
  const weight = (obstacle: Obstacle | null): number =>
    !obstacle ? 0 : isFatal(obstacle) ? 3 : obstacle.outcome ? 2 : 1;
  const find = (name: string): Obstacle | null => {
    let worst = known.get(name);
    if (worst !== undefined) return worst;
    worst = null;
    for (const prerequisite of order.get(name) ?? []) {
      const outcome = prerequisite.outcome ?? outcomeOf(prerequisite.name);
      const own = outcome !== null && isGood(outcome) ? null : { ...prerequisite, outcome };
      const behind = prerequisite.outcome ? null : find(prerequisite.name);
      for (const obstacle of [behind, own]) if (weight(obstacle) > weight(worst)) worst = obstacle;
    }
    known.set(name, worst);
    return worst;
  };
  return find;
}
