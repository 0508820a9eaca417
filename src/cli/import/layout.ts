/** Where imported jobs go on disk, and the `drover.toml` that sends each back to where it came from. */
import { createHash } from 'node:crypto';
import type { JobKey, ResourceKey } from '../../model/identity.js';
import { compareText } from '../../model/text.js';

/** One way to write a job down. */
export interface JobFiles {
  readonly key: JobKey;
  readonly format: 'hcl' | 'json';
  readonly file: string;
  readonly text: string;
  /** The values that the job's variables were given, as HCL. */
  readonly variables: string | null;
}

/** One resource, in the folder of its `[[resources]]` entry. */
export interface ResourceFile {
  readonly key: ResourceKey;
  readonly regions: readonly string[];
  readonly folder: string;
  readonly file: string;
  readonly text: string;
}

export const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)$/;

const PREAMBLE = `# Each entry sends the files in one folder to the region and namespace that they were imported from.

# To have Drover stop the jobs that you remove from Git, give them an owner and turn on prune:
# name = "prod"
# prune = true
`;

/**
 * A name that every file system takes, and that no glob misreads. One that had to be altered ends in a hash of the
 * original, so that "Web" and "web" stay apart on a disk that ignores case.
 */
export function safeName(name: string): string {
  const plain = name
    .toLowerCase()
    .replace(/[^a-z0-9_-]+/g, '-')
    .replace(/^-+/, '')
    .slice(0, 60);
  if (plain === name && !WINDOWS_DEVICE.test(plain)) return name;
  return `${plain || 'job'}~${createHash('sha256').update(name).digest('hex').slice(0, 10)}`;
}

export function jobPath(key: JobKey, format: JobFiles['format']): string {
  return `${folderOf(key)}/${safeName(key.id)}.nomad.${format}`;
}

/** Every file of an import, by its path. */
export function layOut(jobs: readonly JobFiles[], resources: readonly ResourceFile[] = []): Map<string, string> {
  const sorted = jobs.toSorted((a, b) => compareText(a.file, b.file));
  const folders = new Map(sorted.map(({ key }) => [folderOf(key), key]));
  const entries = [
    ...[...folders].map(([path, { region, namespace }]) => entry('jobs', { path, regions: [region], namespace })),
    ...sorted.flatMap(({ file, format, text, variables, key }) => {
      const settings = {
        ...(text.includes('[[') && { format }),
        ...(variables !== null && { var_files: [variablesPath(key)] }),
      };
      return Object.keys(settings).length > 0 ? [entry('jobs', { path: file, ...settings })] : [];
    }),
    ...[...new Map(resources.map((one) => [one.folder, one]))].map(([path, { key, regions }]) =>
      entry('resources', { kind: key.kind, path, regions, ...(key.namespace !== '' && { namespace: key.namespace }) }),
    ),
  ];
  const files = new Map([['drover.toml', [PREAMBLE, ...entries].join('\n')]]);
  for (const { key, file, text, variables } of sorted) {
    files.set(file, text);
    if (variables !== null) files.set(variablesPath(key), variables);
  }
  for (const { file, text } of resources) files.set(file, text);
  return files;
}

function folderOf({ region, namespace }: JobKey): string {
  return `${safeName(region)}/${safeName(namespace)}`;
}

function variablesPath(key: JobKey): string {
  return `${folderOf(key)}/${safeName(key.id)}.vars.hcl`;
}

/** JSON's strings and lists of strings are TOML's too. */
function entry(table: string, settings: Readonly<Record<string, string | readonly string[]>>): string {
  const lines = Object.entries(settings).map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`);
  return `[[${table}]]\n${lines.join('')}`;
}
