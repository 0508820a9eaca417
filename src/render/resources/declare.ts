/** What one file of a `[[resources]]` entry declares. */
import { posix } from 'node:path';
import { FileError } from '../../model/errors.js';
import type { KindName } from '../../model/identity.js';
import type { ResourceSettings } from '../../model/project.js';
import type { Declaration, Fields } from '../../model/resource.js';
import { POLICY_RULES, shapeOf } from '../../model/shapes.js';
import { holdsJob } from '../formats/index.js';
import { type Entry, readEntries } from './entries.js';
import { quoted, readFields } from './fields.js';
import { holdsCiphertext } from './sops.js';
import { declareVariable } from './variable.js';

const NAMES: Partial<Record<KindName, readonly [RegExp, string]>> = {
  namespace: [/^[a-zA-Z0-9-]{1,128}$/, 'letters, digits and "-"'],
  'node-pool': [/^(?!(all|default)$)[\w-]{1,128}$/, 'letters, digits, "-" and "_", and not that of a built-in pool'],
  'acl-policy': [/^[a-zA-Z0-9-]{1,128}$/, 'letters, digits and "-"'],
  'acl-role': [/^[a-zA-Z0-9-]{1,128}$/, 'letters, digits and "-"'],
  'acl-binding-rule': [/^[\w-]{1,128}$/, 'letters, digits, "-" and "_"'],
  volume: [/^[^\s/\p{Cc}]{1,200}$/u, 'without spaces or "/"'],
};

/** Throws a `FileError` for a file that Nomad would refuse or misread. */
export async function declare(file: string, text: string, settings: ResourceSettings): Promise<Declaration> {
  const { kind } = settings;
  if (/\.(hcl|nomad|json)$/i.test(file) && holdsJob(file, text, null)) {
    const hint = "Make the entry's path match only its own files, such as with a glob.";
    throw new FileError({ file }, `it holds a job, and drover.toml lists it as ${kind}`, hint);
  }
  if (kind === 'variable') return declareVariable(file, text, settings);
  if (holdsCiphertext(text)) throw new FileError({ file }, 'only a Variable can be encrypted', 'Decrypt the file.');
  if (!/\.(hcl|json|policy)$/i.test(file)) {
    throw new FileError(
      { file },
      `a file of ${kind} ends in .hcl or .json`,
      'Rename it, or exclude it in drover.toml.',
    );
  }
  const fields = fieldsOf(kind, { file, text, entries: readEntries(file, text) });
  const name = nameOf(kind, fields, file);
  const [pattern, rule] = NAMES[kind] ?? [];
  if (!pattern?.test(name)) {
    throw new FileError({ file }, `${quoted(name)} cannot be the name of this ${kind}`, `The name must be ${rule}.`);
  }
  const named = kind === 'acl-policy' || kind === 'acl-role' ? { ...fields, name } : fields;
  return {
    name,
    namespace: (fields['namespace'] as string | undefined) || null,
    fields: named,
    encryption: null,
    text,
  };
}

interface Parsed {
  readonly file: string;
  readonly text: string;
  readonly entries: readonly Entry[];
}

function fieldsOf(kind: KindName, { file, text, entries }: Parsed): Fields {
  const find = (name: string): Entry | undefined => entries.find(({ key }) => key.toLowerCase() === name);
  const [first, second] = entries;
  if (kind === 'acl-policy') {
    const fields = find('rules') ? readFields(entries, shapeOf(kind), { file }) : { rules: text };
    const rules = find('rules') ? readEntries(`${file} (Rules)`, fields['rules'] as string) : entries;
    if (rules.length === 0) throw new FileError({ file }, 'the policy has no rules', 'Add some, or delete the file.');
    readFields(rules, POLICY_RULES, { file });
    return fields;
  }
  if (kind === 'node-pool' && first?.labels.length === 1 && first.value.is === 'object') {
    if (first.key !== 'node_pool' || second) {
      throw new FileError((second ?? first).position, 'expected one node_pool block', 'Give each pool a file.');
    }
    const name = { ...first, key: 'name', labels: [], value: { is: 'text', text: first.labels[0] ?? '' } } as const;
    return readFields([name, ...first.value.entries], shapeOf(kind), { file });
  }
  const given = find('type')?.value;
  const type = given?.is === 'text' ? given.text.toLowerCase() : '';
  if (kind !== 'volume') return readFields(entries, shapeOf(kind), { file });
  const fields = readFields(entries, shapeOf(kind, { type: find('external_id') ? 'csi' : type }), { file });
  // On a create, Nomad stores the plugin's context in place of this one.
  if (fields['context'] && !fields['external_id']) {
    const hint = 'Leave it out: the plugin gives a new volume its context.';
    throw new FileError(
      find('context')?.position ?? { file },
      'context is only for a volume with an external_id',
      hint,
    );
  }
  if (type === 'host' || type === 'csi') return { ...fields, type };
  throw new FileError(find('type')?.position ?? { file }, 'type must be "host" or "csi"');
}

function nameOf(kind: KindName, fields: Fields, file: string): string {
  const { type, id, name, node_id: node } = fields as Partial<Record<string, string>>;
  // Each node can have a host volume of the same name.
  if (kind === 'volume') return (type === 'csi' ? id : node ? `${name}@${node.slice(0, 8)}` : name) ?? '';
  const stem = posix.basename(file).replace(/\..*/s, '');
  return name || (kind === 'acl-policy' ? stem.replace(/-policy$/i, '') : stem);
}
