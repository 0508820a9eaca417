/** Reads the fields and blocks of one job, group or task out of the scheduler's diff. */
import type { DiffField, DiffNode } from '../model/job.js';
import { changeAt, isFreeForm, labelFieldOf, wordFor, type Path, type RawChange, type Step } from './changes-words.js';

export interface Planned {
  readonly changes: RawChange[];
  /** Blocks that Nomad calls edited without saying how. */
  readonly unexplained: Path[];
}

/** What Nomad fills in. In a block that is added or removed whole, these say nothing. */
const FILLED_IN = new Set([
  'AddressMode=auto',
  'ChangeMode=restart',
  'Cluster=default',
  'GetterMode=any',
  'HostNetwork=default',
  'LeftDelim={{',
  'Namespace=default',
  'OnUpdate=require_healthy',
  'Perms=0644',
  'PropagationMode=private',
  'RightDelim=}}',
  'SpecType=cron',
  'Splay=5000000000',
]);

/** The changes in `node`'s own fields and blocks. Its groups and tasks are the caller's to visit. */
export function plannedChanges(node: DiffNode, path: Path): Planned {
  const found: Planned = { changes: [], unexplained: [] };
  visit({ Type: 'Edited', Fields: node.Fields, Objects: node.Objects }, path, found);
  return found;
}

/** After a job's first registration, plan calls its `scaling` block edited: Nomad compares its own Raft indexes. */
export function isPhantom(node: DiffNode): boolean {
  const parts = [...(node.Fields ?? []), ...(node.Objects ?? [])];
  return node.Name === 'Scaling' && node.Type === 'Edited' && parts.every(({ Type }) => Type === 'None');
}

function visit(node: DiffNode, path: Path, found: Planned): void {
  for (const field of node.Fields ?? []) {
    if (field.Type !== 'None' && !saysNothing(field, node, path)) found.changes.push(fieldChange(field, node, path));
  }
  const blocks = (node.Objects ?? []).filter((block) => block.Type !== 'None' && !isPhantom(block));
  for (const block of pairUp(blocks, path)) {
    if (block.Type === 'None') continue;
    const step = stepOf(block, path);
    const here = [...path, step];
    if (step.word === 'constraint' || step.word === 'affinity') {
      found.changes.push(changeAt(here, ruleText(block, 'Old'), ruleText(block, 'New')));
      continue;
    }
    const before = found.changes.length + found.unexplained.length;
    visit(block, here, found);
    if (found.changes.length + found.unexplained.length > before) continue;
    if (block.Type === 'Edited') found.unexplained.push(here);
    else found.changes.push({ ...changeAt(here, null, null), kind: block.Type === 'Added' ? 'added' : 'removed' });
  }
}

function saysNothing(field: DiffField, block: DiffNode, path: Path): boolean {
  if (block.Type === 'Edited' || isFreeForm(path) || field.Name.includes('[') || isListItem(field, block)) return false;
  const value = field.Old || field.New;
  if (field.Name === labelFieldOf(path.at(-1)?.word ?? '')) return true;
  return ['', '0', 'false', 'nil'].includes(value) || FILLED_IN.has(`${field.Name}=${value}`);
}

/** A list comes as a block whose fields all bear the block's name. */
function isListItem(field: DiffField, block: DiffNode): boolean {
  return field.Name === block.Name && (block.Fields ?? []).every(({ Name }) => Name === block.Name);
}

function fieldChange(field: DiffField, block: DiffNode, path: Path): RawChange {
  const here = isListItem(field, block) ? path : [...path, ...fieldSteps(field.Name, path)];
  const change = changeAt(here, field.Type === 'Added' ? null : field.Old, field.Type === 'Deleted' ? null : field.New);
  return { ...change, keys: [...change.keys, ...flagsBefore(field, block)] };
}

/** `Env[FOO]` is `env > FOO`, and `labels[0][team]` is `labels > team`. An index stays on its list: `args[1]`. */
function fieldSteps(name: string, parent: Path): Step[] {
  const open = name.indexOf('[');
  if (open <= 0 || !name.endsWith(']')) return [{ word: wordFor(name, parent) }];
  const words = [wordFor(name.slice(0, open), parent)];
  const inner = name.slice(open + 1, -1);
  if (!isFreeForm(parent) && isFreeForm([{ word: words[0] ?? '' }])) return [...words, inner].map((word) => ({ word }));
  const parts = inner.split('][');
  parts.forEach((part, index) => {
    if (!/^\d+$/.test(part)) words.push(part);
    else if (part !== '0' || index === parts.length - 1) words.push(`${words.pop()}[${part}]`);
  });
  return words.map((word) => ({ word }));
}

/** In `["--password", "x"]` the flag is the key of the value after it. */
function flagsBefore(field: DiffField, block: DiffNode): string[] {
  const [, list, index] = /^(.*)\[(\d+)\]$/.exec(field.Name) ?? [];
  if (list === undefined) return [];
  const previous = block.Fields?.find(({ Name }) => Name === `${list}[${Number(index) - 1}]`);
  return [previous?.Old ?? '', previous?.New ?? ''].filter((flag) => /^-[\w-]+$/.test(flag));
}

function stepOf(block: DiffNode, parent: Path): Step {
  const word = wordFor(block.Name ?? '', parent);
  const field = block.Fields?.find(({ Name }) => Name === labelFieldOf(word));
  const label = field?.New || field?.Old;
  const isMadeUp = word === 'check' && label?.startsWith('service: "');
  return isFreeForm(parent) || isMadeUp ? { word } : { word, label };
}

/** A constraint or an affinity reads best as one expression. */
function ruleText(block: DiffNode, side: 'Old' | 'New'): string | null {
  if (block.Type === (side === 'Old' ? 'Added' : 'Deleted')) return null;
  const value = (name: string): string => block.Fields?.find(({ Name }) => Name === name)?.[side] ?? '';
  const rule = ['LTarget', 'Operand', 'RTarget'].map(value).filter(Boolean).join(' ');
  return value('Weight') ? `${rule} (weight ${value('Weight')})` : rule;
}

/** Nomad shows an edit to a network, a port or a template as one block removed and another added. This joins them. */
function pairUp(blocks: readonly DiffNode[], parent: Path): DiffNode[] {
  const alike = new Map<string, DiffNode[]>();
  for (const block of blocks) {
    const key = JSON.stringify(stepOf(block, parent));
    alike.set(key, [...(alike.get(key) ?? []), block]);
  }
  return [...alike.values()].flatMap((same) => {
    const removed = same.find(({ Type }) => Type === 'Deleted');
    const added = same.find(({ Type }) => Type === 'Added');
    return same.length === 2 && removed && added ? [join(removed, added)] : same;
  });
}

function join(removed: DiffNode, added: DiffNode): DiffNode {
  // A list's items share one name, so each is known by its value.
  const index = (block: DiffNode, side: 'Old' | 'New'): Map<string, DiffField> =>
    new Map((block.Fields ?? []).map((field) => [isListItem(field, block) ? field[side] : field.Name, field]));
  const [before, after] = [index(removed, 'Old'), index(added, 'New')];
  const fields = [...new Map([...before, ...after])].map(([key, { Name }]): DiffField => {
    const [Old, New] = [before.get(key)?.Old ?? '', after.get(key)?.New ?? ''];
    return { Name, Old, New, Type: Old === New ? 'None' : Old === '' ? 'Added' : New === '' ? 'Deleted' : 'Edited' };
  });
  const Objects = pairUp([...(removed.Objects ?? []), ...(added.Objects ?? [])], []);
  const same = [...fields, ...Objects].every(({ Type }) => Type === 'None');
  return { Type: same ? 'None' : 'Edited', Name: added.Name, Fields: fields, Objects };
}
