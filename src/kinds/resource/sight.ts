/** The closer look at one resource: read it, decrypt Git's if need be, and compare the two. */
import { claimOn } from '../../decide/ownership.js';
import { recordOfSpec } from '../../decide/resources/action.js';
import type { Sight, Trouble } from '../../decide/resources/assessment.js';
import { type Audience, fieldChanges, itemChanges } from '../../decide/resources/changes.js';
import { describeError, DroverError } from '../../model/errors.js';
import { comparable } from '../../model/fields.js';
import { isSha } from '../../model/identity.js';
import { PublicText, textsIn } from '../../model/public-text.js';
import { isPruned } from '../../model/record.js';
import type { Change } from '../../model/report.js';
import type { Declaration, DesiredResource, Fields, Items, ResourceRecord } from '../../model/resource.js';
import { shapeOf } from '../../model/shapes.js';
import { decodeText } from '../../model/text.js';
import { isNomadError, saysAclsAreOff } from '../../nomad/errors.js';
import { declare } from '../../render/resources/declare.js';
import type { CompareOptions, Scope } from '../kind.js';
import type { Found } from './api.js';
import { differingFields, readLive, type Tools, wantedFields } from './context.js';
import { NoKeyError } from './sops.js';

export interface Looking {
  readonly desired: DesiredResource;
  readonly record: ResourceRecord | null;
  readonly taken: ReadonlySet<string>;
  readonly scope: Pick<Scope, 'owner' | 'snapshot'>;
  readonly options: CompareOptions;
}

export interface Look extends Sight {
  /** The fields or items that differ; null where that is not known. */
  readonly differing: readonly string[] | null;
}

/** For an error that says nothing against the resource, but only that it cannot be seen. */
export function doubtOf(error: unknown): Trouble {
  if (saysAclsAreOff(error))
    throw new DroverError("Nomad's ACLs are off", 'Turn them on, or take this file out of drover.toml.');
  if (error instanceof NoKeyError) return { outcome: 'invalid', summary: describeError(error) };
  if (isNomadError(error, 'forbidden')) return { outcome: 'unknown', summary: describeError(error) };
  throw error;
}

export async function lookAt(tools: Tools, looking: Looking): Promise<Look> {
  const { desired, record, taken, options } = looking;
  const { key } = desired;
  let doubt: Trouble | null = null;
  const unless = (error: unknown): undefined => void (doubt ??= doubtOf(error));
  const found = await readLive(tools.cluster, { key, desired, record, taken }).catch(unless);
  const wanted = await wantedFields(tools, desired, found).catch((error: unknown) => {
    doubt = doubtOf(error);
    return undefined;
  });
  const live = found && { mark: found.mark, ref: found.ref, trouble: found.trouble };
  if (found === undefined || wanted === undefined) {
    const differs = found === null || !recordOfSpec(looking);
    const changes = differs && options.explain ? await changesInGit(looking, found) : [];
    return { live, differs, differing: null, changes, refusal: null, doubt };
  }
  const differing = differingFields(key, wanted, found?.fields ?? {});
  const isManaged = record !== null && !isPruned(record);
  // Nomad does not give a CSI volume's secrets back, so any change in Git may be to them.
  const differs =
    !found ||
    differing.length > 0 ||
    (wanted['type'] === 'csi' && key.kind === 'volume' && isManaged && !recordOfSpec(looking));
  const changes = differing.length > 0 ? describe(looking, found?.fields ?? {}, wanted, await earlierOf(looking)) : [];
  return { live, differs, differing, changes, refusal: found && refusalOf(desired, differing), doubt: null };
}

function refusalOf({ key, file, declaration }: DesiredResource, differing: readonly string[]): string | null {
  const shape = shapeOf(key.kind, declaration.fields);
  const fixed = key.kind === 'variable' ? [] : differing.filter((name) => shape[name]?.fixed);
  const way =
    key.kind === 'volume'
      ? 'Give the volume another name, and move its data'
      : 'Rename the file, which makes a new rule';
  return fixed.length === 0
    ? null
    : `${file}: Nomad cannot change the ${fixed.join(' or ')} of this ${key.kind}. ${way}`;
}

/** SOPS keeps the ciphertext of a value that an edit leaves alone, so this needs no key. */
async function changesInGit(looking: Looking, live: Found | null | undefined): Promise<Change[]> {
  const { desired, record } = looking;
  const { fields } = desired.declaration;
  const earlier = await earlierOf(looking);
  const wasThere = live !== null && (live !== undefined || (record !== null && !isPruned(record)));
  if (!wasThere) return describe(looking, {}, fields, null);
  if (earlier) return describe(looking, { ...earlier.fields, ...pick(fields, 'job_acl') }, fields, earlier);
  const unknown = Object.keys(live?.fields ?? fields).map((name): [string, string] => [name, '\0']);
  return desired.key.kind === 'variable' ? describe(looking, Object.fromEntries(unknown), fields, null) : [];
}

/** What comes from drover.toml is not in the earlier file. */
function pick(fields: Fields, name: string): Fields {
  return fields[name] === undefined ? {} : { [name]: fields[name] };
}

/** The file as it was when Nomad's version was written. Null if Git cannot give it, or nobody will read a diff. */
async function earlierOf({ desired, record, scope, options }: Looking): Promise<Declaration | null> {
  if (!record || !options.explain || claimOn(record, scope.owner) !== 'ours') return null;
  const lastGood = record.history.findLast(
    ({ event, commit }) => /^(deployed|unchanged)$/.test(event) && commit !== null,
  );
  const sha = (record.rollout.undoing ? lastGood?.commit : record.commit) ?? '';
  try {
    const bytes = isSha(sha) ? await scope.snapshot.history?.fileAt(sha, record.file) : undefined;
    return bytes ? await declare(record.file, decodeText(bytes), desired.settings) : null;
  } catch {
    return null;
  }
}

function describe(
  { desired, record, scope, options }: Looking,
  before: Fields,
  after: Fields,
  earlier: Declaration | null,
): Change[] {
  const { key, declaration } = desired;
  const texts = [declaration, earlier].flatMap((one) =>
    one ? [one.text, ...(one.encryption ? [] : textsIn(one.fields))] : [],
  );
  const audience: Audience = {
    publicText: new PublicText(texts),
    showsLive: claimOn(record, scope.owner) === 'ours' || options.adopt,
    showSecrets: options.showSecrets,
  };
  if (key.kind === 'variable') return itemChanges(before as Items, after as Items, audience);
  const shape = shapeOf(key.kind, after);
  return fieldChanges(comparable(before, shape), comparable(after, shape), shape, audience);
}
