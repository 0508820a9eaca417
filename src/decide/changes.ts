import { groupsOf, type DiffNode, type Job, type LiveJob, type Task, type TaskGroup } from '../model/job.js';
import { isPhantom, plannedChanges } from './changes-planned.js';
import { statedChanges, unplannedInGroup, unplannedInJob, unplannedInTask } from './changes-unplanned.js';
import { changeAt, pathText, type Path, type RawChange } from './changes-words.js';

export type { RawChange } from './changes-words.js';

const UNCHANGED: DiffNode = { Type: 'None' };

/**
 * How `live` differs from `desired`, given the scheduler's `diff` of the two. Empty exactly when they do not differ.
 * The order of datacenters, of groups and of a job's placement rules means nothing to Nomad, and is no difference.
 */
export function describeChanges(diff: DiffNode | null, desired: Job, live: LiveJob | null): RawChange[] {
  const job: Path = [{ word: 'job', label: desired.ID }];
  if (live === null || diff?.Type === 'Added') return [wholeBlock(job, 'Added')];
  if (diff?.Type === 'Deleted') return [wholeBlock(job, 'Deleted')];
  const node = diff ?? UNCHANGED;
  const changes = [
    ...ownChanges(node, [], { desired, live }, unplannedInJob(desired, live)),
    ...members(node.TaskGroups, groupsOf(desired), groupsOf(live)).flatMap((group) => groupChanges(group, desired)),
  ];
  const hasPhantom = node.TaskGroups?.some((group) => group.Objects?.some(isPhantom));
  return changes.length === 0 && node.Type === 'Edited' && !hasPhantom ? [changeAt(job, null, null)] : changes;
}

/** A group or a task, in the diff and on both sides. Those that Nomad adds, such as a Connect proxy, are only live. */
interface Member<Spec> {
  readonly name: string;
  readonly node: DiffNode;
  readonly desired: Spec | undefined;
  readonly live: Spec | undefined;
}

function members<Spec extends TaskGroup | Task>(
  nodes: readonly DiffNode[] | null | undefined,
  desired: readonly Spec[],
  live: readonly Spec[],
): Member<Spec>[] {
  const names = new Set([...desired, ...(nodes ?? [])].map(({ Name }) => Name ?? ''));
  return [...names].map((name) => {
    const named = ({ Name }: { Name?: string }): boolean => Name === name;
    return { name, node: nodes?.find(named) ?? UNCHANGED, desired: desired.find(named), live: live.find(named) };
  });
}

function groupChanges(group: Member<TaskGroup>, job: Job): RawChange[] {
  const { node, desired, live } = group;
  const path = [{ word: 'group', label: group.name }];
  if (node.Type === 'Added' || node.Type === 'Deleted') return [wholeBlock(path, node.Type)];
  const changes = [
    ...ownChanges(node, path, group, desired && live ? unplannedInGroup(path, job, desired, live) : []),
    ...members(node.Tasks, desired?.Tasks ?? [], live?.Tasks ?? []).flatMap((task) => taskChanges(task, path)),
  ];
  const isEdited = node.Type === 'Edited' && !node.Objects?.some(isPhantom);
  return changes.length === 0 && isEdited ? [changeAt(path, null, null)] : changes;
}

function taskChanges(task: Member<Task>, group: Path): RawChange[] {
  const { node, desired, live } = task;
  const path = [...group, { word: 'task', label: task.name }];
  if (node.Type === 'None') return [];
  if (node.Type !== 'Edited') return [wholeBlock(path, node.Type)];
  const changes = ownChanges(node, path, task, desired && live ? unplannedInTask(path, desired, live) : []);
  return changes.length === 0 ? explain(path, path, task) : changes;
}

type Sides = Pick<Member<Readonly<Record<string, unknown>>>, 'desired' | 'live'>;

function ownChanges(node: DiffNode, path: Path, sides: Sides, unplanned: readonly RawChange[]): RawChange[] {
  const { changes, unexplained } = plannedChanges(node, path);
  for (const change of [...unplanned, ...unexplained.flatMap((block) => explain(block, path, sides))]) {
    if (!changes.some((known) => known.path === change.path)) changes.push(change);
  }
  return changes;
}

/** What differs in a block that is known to differ; failing that, the block itself. */
function explain(block: Path, owner: Path, { desired, live }: Sides): RawChange[] {
  const prefix = `${pathText(block)} > `;
  const { TaskGroups: _groups, Tasks: _tasks, ...own } = desired ?? {};
  const found = statedChanges(owner, own, live ?? {}).filter(({ path }) => path.startsWith(prefix));
  return found.length > 0 ? found : [changeAt(block, null, null)];
}

function wholeBlock(path: Path, type: 'Added' | 'Deleted'): RawChange {
  return { ...changeAt(path, null, null), kind: type === 'Added' ? 'added' : 'removed' };
}
