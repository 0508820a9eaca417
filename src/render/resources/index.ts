/** Takes the files of the `[[resources]]` entries to resources, reading only those that have changed. */
import { posix } from 'node:path';
import PQueue from 'p-queue';
import type { RenderProblem } from '../../model/desired.js';
import { decodeFile } from '../../model/encoding.js';
import { describeError, FileError } from '../../model/errors.js';
import { keyText, type KindName } from '../../model/identity.js';
import type { Project, ResourceSettings } from '../../model/project.js';
import { type Declaration, type DesiredResource, isNamespaced } from '../../model/resource.js';
import { redact } from '../../model/secrets.js';
import type { Snapshot } from '../../model/snapshot.js';
import { stableJson } from '../../model/stable-json.js';
import { isTurnOver, nextTurn } from '../../timing/turns.js';
import { isNeverJob } from '../discover.js';
import { digest } from '../hash.js';
import { counted, inMib, LIMITS } from '../limits.js';
import { Carried, memoize } from '../memory.js';
import { declare } from './declare.js';

export interface ResourceScene {
  readonly snapshot: Snapshot;
  readonly project: Project;
  readonly namespace: string;
  /** The regions that keep a resource which is wanted in `regions`; null stands for the default one. */
  homesOf(kind: KindName, name: string, regions: readonly string[] | null): Promise<readonly string[]>;
}

export interface ResourceRendering {
  readonly resources: readonly DesiredResource[];
  readonly problems: readonly RenderProblem[];
}

interface Known {
  readonly stamp: string;
  readonly declaration: Promise<Declaration>;
}

export class ResourceRenderer {
  private readonly files = new Carried<Known>();

  async render(scene: ResourceScene, { fresh }: { fresh: boolean }): Promise<ResourceRendering> {
    const [found, problems] = [[] as DesiredResource[], [] as RenderProblem[]];
    const budget = { left: LIMITS.resourceBytes };
    const one = async (file: string, settings: ResourceSettings): Promise<void> => {
      if (isTurnOver()) await nextTurn();
      const stamp = `${scene.snapshot.stamp(file)} ${settings.kind} ${settings.folder}`;
      const known = fresh ? undefined : this.files.get(file);
      try {
        const declaration = known?.stamp === stamp ? known.declaration : read(scene.snapshot, file, settings, budget);
        found.push(...(await place(scene, file, settings, await declaration)));
        this.files.set(file, { stamp, declaration });
      } catch (error) {
        const outcome = error instanceof FileError ? 'invalid' : 'unknown';
        const where = { kind: settings.kind, region: null, namespace: null, id: null, file };
        problems.push({ ...where, outcome, summary: redact(describeError(error), []) });
      }
    };
    const files = [...scene.project.resources].filter(([file]) => !isPassedOver(file));
    await new PQueue({ concurrency: 32 }).addAll(
      files.map(
        ([file, settings]) =>
          () =>
            one(file, settings),
      ),
    );
    this.files.endPass();
    return withoutDuplicates(found, problems);
  }
}

/** Prose, and what belongs to tools, such as `.sops.yaml` and `.gitkeep`. */
function isPassedOver(file: string): boolean {
  return isNeverJob(file) || /^(\.(?!env$)|(README|LICEN[CS]E|CODEOWNERS)$)/i.test(posix.basename(file));
}

async function read(
  snapshot: Snapshot,
  file: string,
  settings: ResourceSettings,
  budget: { left: number },
): Promise<Declaration> {
  const bytes = budget.left < 0 ? new Uint8Array() : await snapshot.read(file);
  if (!bytes)
    throw new FileError({ file }, 'is a symbolic link that leads to no file', 'Repair the link, or remove it.');
  if (bytes.length > LIMITS.resourceFileBytes) {
    throw new FileError(
      { file },
      `it is larger than the limit of ${counted(LIMITS.resourceFileBytes, 'bytes')}`,
      'Split it.',
    );
  }
  if ((budget.left -= bytes.length) < 0) {
    const problem = `the files of resources are together larger than the limit of ${inMib(LIMITS.resourceBytes)}`;
    throw new FileError({ file }, problem, 'Split them between sources.');
  }
  return declare(file, decodeFile(file, bytes), settings);
}

async function place(
  scene: ResourceScene,
  file: string,
  settings: ResourceSettings,
  written: Declaration,
): Promise<DesiredResource[]> {
  const { kind, workload } = settings;
  const namespace = written.namespace ?? settings.namespace ?? scene.namespace;
  if (namespace !== (settings.namespace ?? namespace) || !/^[\w-]{1,128}$/.test(namespace)) {
    const problem = settings.namespace
      ? `another namespace than "${settings.namespace}", which drover.toml gives it`
      : 'no valid namespace';
    throw new FileError({ file }, `it names ${problem}`, 'Correct it, or leave it out.');
  }
  const { job, ...narrower } = workload ?? {};
  const attached = {
    job_acl: JSON.parse(JSON.stringify({ namespace, job_id: job, ...narrower })) as Record<string, string>,
  };
  const declaration = workload ? { ...written, fields: { ...written.fields, ...attached } } : written;
  const { name: id, fields, text } = declaration;
  const specHash = digest(`${kind} ${id} ${stableJson(fields)}`);
  const inputs = { hash: digest(`${specHash} ${text}`) };
  return (await scene.homesOf(kind, id, settings.regions)).map((region) => {
    const key = { kind, region, namespace: isNamespaced(kind) ? namespace : '', id };
    return { key, file, settings, declaration, specHash, inputs };
  });
}

function withoutDuplicates(found: readonly DesiredResource[], problems: RenderProblem[]): ResourceRendering {
  const byName = new Map<string, DesiredResource[]>();
  for (const one of found) {
    // Nomad has no name for a binding rule, so two that say the same would be taken for one.
    const { key, declaration } = one;
    const twin =
      key.kind === 'acl-binding-rule' && `${key.region} ${stableJson({ ...declaration.fields, description: '' })}`;
    for (const name of twin ? [keyText(key), twin] : [keyText(key)]) memoize(byName, name, () => []).push(one);
  }
  const repeated = new Map<DesiredResource, string | undefined>();
  for (const same of byName.values()) {
    for (const one of same.length > 1 ? same : []) repeated.set(one, same.find((other) => other !== one)?.file);
  }
  for (const [{ key, file }, other] of repeated) {
    const summary = redact(`${file}: ${keyText(key)} is also in ${other}. Keep one of the files.`, []);
    problems.push({ ...key, file, outcome: 'invalid', summary });
  }
  return { resources: found.filter((one) => !repeated.has(one)), problems };
}
