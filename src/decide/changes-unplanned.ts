/**
 * What the scheduler's diff leaves out, found by comparing the parsed job with the live one. The parsed job lacks
 * Nomad's defaults, so each comparison here either knows the default or looks only at what the file states.
 */
import { diff } from 'json-diff';
import type { Job, LiveJob, Task, TaskGroup } from '../model/job.js';
import { changeAt, isFreeForm, labelFieldOf, wordFor, type Path, type RawChange, type Step } from './changes-words.js';

type Block = Readonly<Record<string, unknown>>;

/** Every value of a block, by the JSON of its path. */
type Leaves = Record<string, string>;

const DEFAULT_STAGGER = 30e9;
const DEFAULT_SPREAD_WEIGHT = 50;
const DEFAULT_MIGRATE = { MaxParallel: 1, HealthCheck: 'checks', MinHealthyTime: 10e9, HealthyDeadline: 300e9 };

/** Plan says `None` to every one of these. */
export function unplannedInJob(desired: Job, live: LiveJob): RawChange[] {
  const [stagger, liveStagger] = jobStagger(desired, live);
  return compare([], { ...placement(live), Update: liveStagger }, { ...placement(desired), Update: stagger });
}

/** Plan names none of these, and the phantom `scaling` diff can hide even that the group was edited. */
export function unplannedInGroup(path: Path, job: Job, desired: TaskGroup, live: TaskGroup): RawChange[] {
  const liveStagger = block(live.Update).Stagger;
  const stagger = block(desired.Update).Stagger ?? block(job.Update).Stagger ?? DEFAULT_STAGGER;
  const migrate = { ...DEFAULT_MIGRATE, ...stated(job.Migrate), ...stated(desired.Migrate) };
  const names = (group: TaskGroup, other: TaskGroup): string[] =>
    (group.Tasks ?? []).map(({ Name }) => Name).filter((name) => other.Tasks?.some(({ Name }) => Name === name));
  const [liveOrder, order] = [names(live, desired).join(', '), names(desired, live).join(', ')];
  return [
    ...compare(
      path,
      { ...placement(live), Update: { Stagger: liveStagger }, Migrate: live.Migrate },
      { ...placement(desired), Update: live.Update && { Stagger: stagger }, Migrate: live.Migrate && migrate },
    ),
    ...(order === liveOrder ? [] : [changeAt([...path, { word: 'order of tasks' }], liveOrder, order)]),
  ];
}

/** Plan calls the task edited for these, and names no field. */
export function unplannedInTask(path: Path, desired: Task, live: Task): RawChange[] {
  const exact = (task: Task): Block => ({
    Env: emptyValues(task.Env),
    Meta: emptyValues(task.Meta),
    Lifecycle: task.Lifecycle && { Hook: task.Lifecycle.Hook, Sidecar: task.Lifecycle.Sidecar || null },
  });
  const { RestartPolicy, CSIPluginConfig } = desired;
  return [
    ...compare(path, exact(live), exact(desired)),
    ...statedChanges(path, { RestartPolicy, CSIPluginConfig }, live),
  ];
}

/** Where the live block differs from what the file states. Good to explain a known difference, not to find one. */
export function statedChanges(path: Path, desired: Block, live: Block): RawChange[] {
  const before = leavesOf(live, path);
  // The parser writes "", 0 and false for much of what a file leaves out.
  const after = Object.entries(leavesOf(desired, path)).filter(
    ([key, value]) => !['', '0', 'false'].includes(value) || isFreeForm(pathOf(key).slice(0, -1)),
  );
  const shared = after.flatMap(([key]) => (before[key] === undefined ? [] : [[key, before[key]] as const]));
  return differences(Object.fromEntries(shared), Object.fromEntries(after));
}

function placement(owner: Block): Block {
  const spreads = Array.isArray(owner.Spreads) ? owner.Spreads.map(block) : [];
  return {
    Meta: emptyValues(owner.Meta),
    Spreads: spreads.map(({ Attribute, Weight, SpreadTarget }) => ({
      Attribute,
      Weight: Weight ?? DEFAULT_SPREAD_WEIGHT,
      SpreadTarget: (Array.isArray(SpreadTarget) ? SpreadTarget.map(block) : []).map(({ Value, Percent }) => ({
        Value,
        Percent: Percent ?? 0,
      })),
    })),
  };
}

/** Of a job's own `update` block Nomad keeps two fields, which pace a system job; and neither if `max_parallel` is 0. */
function jobStagger(desired: Job, live: LiveJob): [desired: Block, live: Block] {
  const kept = { Stagger: block(live.Update).Stagger ?? 0, MaxParallel: block(live.Update).MaxParallel ?? 0 };
  const none = { Stagger: 0, MaxParallel: 0 };
  // Whether a job with no such block gets the defaults depends on its type and on Nomad's version.
  if (!desired.Update && kept.MaxParallel === 0) return [kept, kept];
  const { Stagger = DEFAULT_STAGGER, MaxParallel = 1 } = stated(desired.Update);
  return [MaxParallel === 0 ? none : { Stagger, MaxParallel }, kept];
}

/** Plan cannot tell an empty value from a missing key. */
function emptyValues(map: unknown): Block {
  return Object.fromEntries(Object.entries(block(map)).filter(([, value]) => value === ''));
}

function stated(value: unknown): Block {
  return Object.fromEntries(Object.entries(block(value)).filter(([, field]) => field != null));
}

function block(value: unknown): Block {
  return typeof value === 'object' && value !== null ? (value as Block) : {};
}

function compare(path: Path, live: Block, desired: Block): RawChange[] {
  if (isPlainlySame(live, desired)) return [];
  return differences(leavesOf(live, path), leavesOf(desired, path));
}

/** Spares the usual job the search for paths. */
function isPlainlySame(a: unknown, b: unknown): boolean {
  if (typeof (a ?? {}) !== 'object' || typeof (b ?? {}) !== 'object') return a === b;
  const [one, other] = [block(a), block(b)];
  return [...Object.keys(one), ...Object.keys(other)].every((key) => isPlainlySame(one[key], other[key]));
}

function differences(before: Leaves, after: Leaves): RawChange[] {
  return Object.keys(block(diff(before, after))).map((marked) => {
    const key = marked.replace(/__(added|deleted)$/, '');
    return changeAt(pathOf(key), before[key] ?? null, after[key] ?? null);
  });
}

function pathOf(key: string): Path {
  return JSON.parse(key) as Path;
}

function leavesOf(value: unknown, path: Path, leaves: Leaves = {}): Leaves {
  if (value == null) return leaves;
  if (typeof value !== 'object') return Object.assign(leaves, { [JSON.stringify(path)]: String(value) });
  const naming = labelFieldOf(path.at(-1)?.word ?? '');
  for (const [name, child] of Object.entries(value) as [string, unknown][]) {
    if (name === naming && path.at(-1)?.label) continue;
    const word = wordFor(name, path);
    if (!Array.isArray(child)) leavesOf(child, [...path, { word }], leaves);
    else stepsOf(word, child, path).forEach((step, index) => leavesOf(child[index], [...path, step], leaves));
  }
  return leaves;
}

/** Blocks go by their labels, so that their order does not count; by position where labels are missing or repeat. */
function stepsOf(word: string, items: readonly unknown[], parent: Path): Step[] {
  // Nomad makes up a name for a check that has none.
  const field = word === 'check' || isFreeForm(parent) ? undefined : labelFieldOf(word);
  const labels = items.map((item) => (field ? block(item)[field] : undefined));
  return labels.map((label, index) => {
    if (typeof label === 'string' && label && labels.indexOf(label) === index) return { word, label };
    return { word: items.length === 1 && typeof items[0] === 'object' ? word : `${word}[${index}]` };
  });
}
