/** Finds, for each live resource, a file that Drover reads back as exactly that resource. */
import { differingFields } from '../../kinds/resource/context.js';
import { describeError, FileError } from '../../model/errors.js';
import { withKept } from '../../model/fields.js';
import { keyText, type KindName } from '../../model/identity.js';
import { DEFAULT_JOB_SETTINGS } from '../../model/project.js';
import { type Declaration, isNamespaced, type Items } from '../../model/resource.js';
import { shapeOf } from '../../model/shapes.js';
import { stableJson } from '../../model/stable-json.js';
import { compareText } from '../../model/text.js';
import { LIMITS } from '../../render/limits.js';
import { memoize } from '../../render/memory.js';
import { declare } from '../../render/resources/declare.js';
import type { Encrypter } from './encrypt.js';
import type { LiveResource, Omission } from './inventory.js';
import { type ResourceFile, safeName } from './layout.js';
import { formsOf } from './resource-text.js';

export interface CapturedResource extends LiveResource, ResourceFile {}

const FOLDERS: Readonly<Record<KindName, string>> = {
  namespace: 'namespaces',
  'node-pool': 'pools',
  'acl-policy': 'policies',
  'acl-role': 'roles',
  'acl-binding-rule': 'binding-rules',
  volume: 'volumes',
  variable: 'variables',
};

export async function captureResources(
  live: readonly LiveResource[],
  encrypter: Encrypter | null,
): Promise<(CapturedResource | Omission)[]> {
  const sorted = live.toSorted((a, b) => compareText(keyText(a.key), keyText(b.key)));
  const isShared = new Set(live.flatMap(({ key }) => (isNamespaced(key.kind) ? [] : key.region))).size === 1;
  const spelt = new Map<string, Map<string, string>>();
  return Promise.all(
    sorted.map((one) => {
      const { kind, region, namespace, id } = one.key;
      const steps = isNamespaced(kind) ? [region, namespace] : isShared ? [] : [region];
      const folder = ['resources', FOLDERS[kind], ...steps.map(safeName)].join('/');
      if (kind !== 'variable') return captureOne(one, { folder, stem: safeName(id) }, encrypter);
      return captureOne(one, { folder: folderForPath(spelt, folder, id), stem: id }, encrypter);
    }),
  );
}

/** An encrypted file has only its name to carry the path. Paths that a disk which ignores case would mix are kept apart. */
function folderForPath(spelt: Map<string, Map<string, string>>, usual: string, path: string): string {
  const starts = path.split('/').map((_, index, steps) => steps.slice(0, index + 1).join('/'));
  for (let count = 1; ; count++) {
    const folder = count === 1 ? usual : `${usual}.${count}`;
    const known = memoize(spelt, folder, () => new Map<string, string>());
    if (starts.some((start) => (known.get(start.toLowerCase()) ?? start) !== start)) continue;
    for (const start of starts) known.set(start.toLowerCase(), start);
    return folder;
  }
}

async function captureOne(
  live: LiveResource,
  { folder, stem }: { folder: string; stem: string },
  encrypter: Encrypter | null,
): Promise<CapturedResource | Omission> {
  const { key, fields } = live;
  const { kind } = key;
  // To Git, this is another name for ".git".
  if (/(^|\/)git~1\//i.test(stem)) return { ...key, summary: 'Git takes no folder of that name' };
  const forms = kind === 'variable' ? (encrypter?.formsOf(fields as Items) ?? []) : formsOf(kind, fields);
  const settings = { ...DEFAULT_JOB_SETTINGS, kind, folder, regions: null, namespace: null, workload: null };
  let summary =
    kind === 'variable' && Object.hasOwn(fields, 'sops')
      ? 'SOPS takes an item called "sops" only in a dotenv file, which cannot hold the other names or values'
      : 'no file would give it back as it is';
  for await (const { ending, text } of forms) {
    const file = `${folder}/${stem}.${ending}`;
    try {
      if (Buffer.byteLength(text) > LIMITS.resourceFileBytes) summary = 'its file would be too large';
      else if (givesBack(live, await declare(file, text, settings))) return { ...live, folder, file, text };
    } catch (error) {
      if (!(error instanceof FileError)) throw error;
      summary = `Drover would refuse its file: ${describeError(error)}`;
    }
  }
  return { ...key, summary };
}

/** There is no key to open a Variable's file with. It must have the same names, and no value in the clear. */
function givesBack({ key, fields: live }: LiveResource, { name, fields, encryption }: Declaration): boolean {
  if (name !== key.id) return false;
  if (key.kind !== 'variable')
    return differingFields(key, withKept(fields, live, shapeOf(key.kind, live)), live).length === 0;
  const isSealed = ([item, value]: [string, unknown]): boolean =>
    live[item] === '' ? value === '' : value !== live[item] && /^ENC\[AES256_GCM,.*,type:str\]$/.test(String(value));
  const [got, had] = [fields, live].map((items) => stableJson(Object.keys(items).sort()));
  return encryption !== null && got === had && Object.entries(fields).every(isSealed);
}
