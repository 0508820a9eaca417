/** Reading the ledger with no checkout, and finding the job that a person means. */
import { HEAD } from '../ledger/formats/documents.js';
import { type Ledger, readable } from '../ledger/ledger.js';
import { HEADS } from '../ledger/paths.js';
import { isInForce, isInGroup, type Owners, recordedOwner } from '../model/control.js';
import { DroverError, describeError } from '../model/errors.js';
import { type JobKey, keyText, KINDS, spellings } from '../model/identity.js';
import { type HistoryEntry, isUnreadable } from '../model/record.js';
import { isNamespaced } from '../model/resource.js';
import { nearest } from '../model/text.js';
import type { Cluster } from './cluster.js';

export interface Ledgers {
  readonly byRegion: ReadonlyMap<string, Ledger>;
  /** About the regions that did not answer. */
  readonly failures: readonly string[];
}

/** Throws if no region answers. */
export async function readLedgers(cluster: Cluster): Promise<Ledgers> {
  const regions = await cluster.regions();
  const errors = new Map<string, unknown>();
  await Promise.all(
    regions.map((region) =>
      cluster
        .ledger(region)
        .refresh(null)
        .catch((error: unknown) => errors.set(region, error)),
    ),
  );
  if (errors.size === regions.length) throw [...errors.values()][0];
  const byRegion = new Map(
    regions.filter((region) => !errors.has(region)).map((region) => [region, cluster.ledger(region)]),
  );
  const lost = new Set(
    [...byRegion.values()]
      .flatMap((ledger) => ledger.heads())
      .flatMap((head) => head.regions)
      .filter((region) => !regions.includes(region)),
  );
  const failures = [
    ...[...errors].map(([region, error]) => `region ${region} was not read: ${describeError(error)}`),
    ...[...lost].map((region) => `region ${region} was not read: it cannot be reached`),
  ];
  return { byRegion, failures };
}

/** A message for everything in the ledger that cannot be read. */
export function damageIn(ledger: Ledger): string[] {
  const { store } = ledger;
  const others = [...store.paths(HEADS).map((path) => store.peek(path, HEAD).value), ledger.control()];
  return [...ledger.damage(), ...others.flatMap((value) => (isUnreadable(value) ? [value.unreadable] : []))].map(
    (message) => `region ${store.region}: ${message}`,
  );
}

/** Everything that `text` could mean, where a job's id may itself hold slashes. */
function readings(text: string, regions: readonly string[], namespace: string): JobKey[] {
  const [first = '', second = '', ...rest] = text.split('/');
  const kind = KINDS.find((one) => one === first);
  const ofKind = (region: string): JobKey[] => {
    const name = text.slice(first.length + 1);
    if (!kind) return [];
    if (isNamespaced(kind)) return readings(name, [region], namespace).map((key) => ({ ...key, kind }));
    return [{ kind, region, namespace: '', id: second === region && rest.length > 0 ? rest.join('/') : name }];
  };
  return regions
    .flatMap((region) => [
      ...ofKind(region),
      { region, namespace, id: text },
      { region, namespace: first, id: text.slice(first.length + 1) },
      ...(first === region ? [{ region, namespace: second, id: rest.join('/') }] : []),
    ])
    .filter(({ id }) => id !== '');
}

export interface JobQuery {
  /** `id`, `namespace/id` or `region/namespace/id`, after its kind for a resource. */
  readonly text: string;
  /** These choose among several that match. */
  readonly region?: string;
  readonly namespace?: string;
  /** A whole `region/namespace/id` need not be in the ledger. */
  readonly orUnmanaged?: boolean;
  /** Refuse a name that could also mean a job in a region that was not read. */
  readonly certain?: boolean;
}

export function findJob({ byRegion, failures }: Ledgers, query: JobQuery, defaultNamespace: string): JobKey {
  const { text } = query;
  const guesses = readings(text, [...byRegion.keys()], defaultNamespace);
  const known = [
    ...[...byRegion].flatMap(([region, ledger]) => [
      ...ledger.allRecords().map(({ key }) => key),
      ...suspendedJobs(ledger, region),
    ]),
    // A record that cannot be read does not say whose it is, but its path does.
    ...guesses.filter((key) => isUnreadable(byRegion.get(key.region)?.anyRecord(key).value ?? null)),
  ];
  const chosen = chooseJob(known, query, failures);
  if (chosen) return chosen;
  const whole = guesses.find((key) => keyText(key) === text);
  if (whole && query.orUnmanaged) return whole;
  const withoutRun = text.replace(/\/(periodic|dispatch)-[^/]*$/, '');
  const parent = known.find((key) => spellings(key).includes(withoutRun));
  if (parent) throw new DroverError(`"${text}" is a run of ${keyText(parent)}`, 'Name that job instead.');
  const namesake = known.find(({ kind, id }) => kind && id === text);
  const guess = namesake
    ? spellings(namesake)[0]
    : nearest(
        text,
        known.map((key) => spellings(key)[0] ?? ''),
      );
  const others = query.orUnmanaged ? ' Name an unmanaged job as REGION/NAMESPACE/ID.' : '';
  const hint =
    failures[0] ?? `${guess ? `Did you mean "${guess}"?` : '"drover status --all" lists the managed jobs.'}${others}`;
  throw new DroverError(
    `no managed ${guesses.some(({ kind }) => kind) ? 'resource' : 'job'} is called "${text}"`,
    hint,
  );
}

/** Undefined if none is called so. `failures` say what `known` may lack. */
export function chooseJob(known: readonly JobKey[], query: JobQuery, failures: readonly string[]): JobKey | undefined {
  const { text } = query;
  const matches = new Map(known.filter((key) => spellings(key).includes(text)).map((key) => [keyText(key), key]));
  const exact = matches.get(text);
  if (exact) return exact;
  const chosen = [...matches.values()].filter(
    (key) =>
      key.region === (query.region ?? key.region) && ['', query.namespace ?? key.namespace].includes(key.namespace),
  );
  const [only, another] = chosen;
  if (only && !another) {
    if (!query.certain || query.region !== undefined || failures.length === 0) return only;
    throw new DroverError(`"${text}" may be ambiguous: ${failures[0]}`, `Write ${keyText(only)} if you mean that one.`);
  }
  if (matches.size > 0) {
    const what = only ? 'is ambiguous' : 'is not in that region and namespace';
    throw new DroverError(
      `"${text}" ${what}`,
      `Write one of: ${(only ? chosen.map(keyText) : [...matches.keys()]).sort().join(', ')}.`,
    );
  }
  return undefined;
}

function suspendedJobs(ledger: Ledger, region: string): JobKey[] {
  const control = ledger.control();
  const suspensions = isUnreadable(control)
    ? []
    : control.suspensions.filter((one) => isInForce(one, ledger.store.now()));
  return suspensions.flatMap(({ job }) => (job ? [{ region, ...job }] : []));
}

/** For a pass of the owner `name`. What it would take over is also held by a suspension of the owner who has it now. */
export function ownersFor(cluster: Cluster, name: string | null): Owners {
  return (key) => [name, ...recordedOwner(readable(cluster.ledger(key.region).anyRecord(key)))];
}

/** The job's own history, and that of its region and of the groups that it is in, oldest first. */
export function historyOf(ledger: Ledger, key: JobKey): HistoryEntry[] {
  const record = ledger.anyRecord(key).value;
  if (isUnreadable(record)) throw new DroverError(record.unreadable);
  const control = ledger.control();
  const own = record?.history ?? [];
  const shared = (isUnreadable(control) ? [] : control.history)
    .filter((entry) => entry.at >= (own[0]?.at ?? 0) && isInGroup(entry, key, () => (record ? [record.owner] : [])))
    .map(({ glob, owner, ...entry }) => entry);
  return [...own, ...shared].sort((a, b) => a.at - b.at);
}
