import { posix } from 'node:path';
import { afterRestore, type Control, type Group, NO_CONTROL } from '../model/control.js';
import type { Head } from '../model/head.js';
import {
  isResourceKey,
  type JobKey,
  type ResourceKey,
  sameSource,
  type SourceId,
  storedSource,
} from '../model/identity.js';
import {
  type Happening,
  isUnreadable,
  type JobRecord,
  remember,
  type Unreadable,
  withHistory,
} from '../model/record.js';
import type { AnyRecord, ResourceRecord } from '../model/resource.js';
import type { NomadClient } from '../nomad/client.js';
import type { Bookmarks } from './bookmarks.js';
import type { Codec } from './codec.js';
import { CONTROL, HEAD } from './formats/documents.js';
import { RECORD, RESOURCE } from './formats/records.js';
import { CONTROL_PATH, headPath, headPrefix, HEADS, JOBS, recordPath, RESOURCES } from './paths.js';
import { type Depth, Store, type Stored } from './store.js';

export interface Holder {
  readonly name: string | null;
  readonly source: SourceId;
}

/** Drover's memory in one region. Methods that return no promise answer from what was last read or written. */
export class Ledger {
  readonly store: Store;
  private hasNews = false;

  constructor(nomad: NomadClient, region: string, namespace: string, bookmarks?: Bookmarks) {
    this.store = new Store(nomad, region, namespace, bookmarks);
  }

  /** Reads what has changed. With no `holder`, that includes every head. */
  async refresh(holder: Holder | null, depth: Depth = 'changed'): Promise<void> {
    const heads = holder ? headPrefix(holder.name, holder.source) : HEADS;
    // A list that the token may not see looks empty. A read by path is refused out loud.
    await (holder ? this.readHead(holder) : this.readControl());
    const codecFor = (path: string): Codec<unknown> | undefined =>
      recordCodec(path) ?? (path.startsWith(heads) ? HEAD : path === CONTROL_PATH ? CONTROL : undefined);
    await this.store.refresh(codecFor, depth);
  }

  /** Reads the records that have changed. */
  refreshRecords(): Promise<void> {
    return this.store.refresh(recordCodec, 'changed');
  }

  /** Never rejects. */
  saveIndex(): Promise<void> {
    return this.store.saveIndex(recordCodec);
  }

  /** A released job has no record. */
  record(key: JobKey): Stored<JobRecord> {
    const stored = this.remembered(key);
    return readable(stored)?.released ? { index: stored.index, value: null } : stored;
  }

  /** As `record`, but also gives what is remembered of a batch job that was released. */
  remembered(key: JobKey): Stored<JobRecord> {
    const stored = this.store.peek(recordPath(key), RECORD);
    const record = readable(stored);
    return record?.rollout.intent ? { index: stored.index, value: withIntentIndex(record, stored.index) } : stored;
  }

  async readRecord(key: JobKey): Promise<Stored<JobRecord>> {
    await this.store.read(recordPath(key), RECORD);
    return this.record(key);
  }

  records(): JobRecord[] {
    return this.store
      .values(JOBS, RECORD)
      .filter((value): value is JobRecord => !isUnreadable(value) && !value.released);
  }

  /** A message for each record that cannot be read. */
  damage(): string[] {
    const all = [...this.store.values(JOBS, RECORD), ...this.store.values(RESOURCES, RESOURCE)];
    return all.flatMap((value) => (isUnreadable(value) ? [value.unreadable] : []));
  }

  /** Throws a `conflict` unless the record is still at `index`. Null deletes it. */
  writeRecord(key: JobKey, record: JobRecord | null, index: number): Promise<Stored<JobRecord>> {
    return this.store.write(recordPath(key), RECORD, record, index);
  }

  /** Does nothing where there is no record. `change` returns undefined to leave it alone, and null to delete it. */
  updateRecord(key: JobKey, change: (record: JobRecord) => JobRecord | null | undefined): Promise<void> {
    return this.store.update(recordPath(key), RECORD, (record, index) =>
      record && !record.released ? change(withIntentIndex(record, index)) : undefined,
    );
  }

  resource(key: ResourceKey): Stored<ResourceRecord> {
    return this.store.peek(recordPath(key), RESOURCE);
  }

  readResource(key: ResourceKey): Promise<Stored<ResourceRecord>> {
    return this.store.read(recordPath(key), RESOURCE);
  }

  resources(): ResourceRecord[] {
    return this.store.values(RESOURCES, RESOURCE).filter((value): value is ResourceRecord => !isUnreadable(value));
  }

  /** As `writeRecord`. */
  writeResource(key: ResourceKey, record: ResourceRecord | null, index: number): Promise<Stored<ResourceRecord>> {
    return this.store.write(recordPath(key), RESOURCE, record, index);
  }

  /** As `updateRecord`. */
  updateResource(
    key: ResourceKey,
    change: (record: ResourceRecord) => ResourceRecord | null | undefined,
  ): Promise<void> {
    return this.store.update(recordPath(key), RESOURCE, (record) => (record ? change(record) : undefined));
  }

  /** For a key of any kind. */
  anyRecord(key: JobKey): Stored<AnyRecord> {
    return isResourceKey(key) ? this.resource(key) : this.record(key);
  }

  readAnyRecord(key: JobKey): Promise<Stored<AnyRecord>> {
    return isResourceKey(key) ? this.readResource(key) : this.readRecord(key);
  }

  /** Adds a line to the history of a record of any kind. */
  remember(key: JobKey, happening: Happening): Promise<void> {
    return isResourceKey(key)
      ? this.updateResource(key, (record) => withHistory(record, happening))
      : this.updateRecord(key, (record) => withHistory(record, happening));
  }

  allRecords(): AnyRecord[] {
    return [...this.records(), ...this.resources()];
  }

  head(holder: Holder): Stored<Head> {
    return this.store.peek(this.headPathOf(holder), HEAD);
  }

  readHead(holder: Holder): Promise<Stored<Head>> {
    return this.store.read(this.headPathOf(holder), HEAD);
  }

  heads(): Head[] {
    return this.store.values(HEADS, HEAD).filter((value): value is Head => !isUnreadable(value));
  }

  /** Reads the heads that the last refresh listed for the holder's repository, under any name. */
  async readHeadsBeside(holder: Holder): Promise<void> {
    const repository = posix.basename(this.headPathOf(holder));
    const paths = this.store.listedPaths(HEADS).filter((path) => posix.basename(path) === repository);
    await Promise.all(paths.map((path) => this.store.catchUp(path, HEAD)));
  }

  async updateHead(holder: Holder, change: (head: Head) => Head): Promise<void> {
    // This write may wipe out the only sign of it.
    if (this.store.lost) await this.noteRestore();
    const [owner, source] = [holder.name, storedSource(holder.source)];
    const blank: Head = { owner, source, commit: null, regions: [], statuses: [], standing: { at: 0, results: [] } };
    return this.store.update(this.headPathOf(holder), HEAD, (head) => {
      const next = change(head ?? blank);
      // Only a claim makes a preview's head, or a sync that `destroy` has overtaken would leave one behind.
      return head === null && source.preview !== undefined && next.commit === null ? undefined : next;
    });
  }

  deleteHead(holder: Holder): Promise<void> {
    return this.store.update(this.headPathOf(holder), HEAD, () => null);
  }

  /** A ledger that has gone back counts as suspended from that moment, whether or not that has been written yet. */
  control(): Control | Unreadable {
    const control = this.store.peek(CONTROL_PATH, CONTROL).value ?? NO_CONTROL;
    const { lost } = this.store;
    return lost === null || isUnreadable(control) ? control : afterRestore(control, lost.since, this.store.now());
  }

  /** On the word of a witness that cannot tell which index the head had reached. The next write suspends the region. */
  hearOfRestore(holder: Holder, since: number): void {
    this.store.lost = { path: this.headPathOf(holder), index: Infinity, since };
  }

  /** Writes the suspension of a ledger that has gone back. */
  async noteRestore(): Promise<void> {
    if (this.store.lost) await this.refreshRecords();
    const { lost } = this.store;
    if (lost === null || isUnreadable(await this.readControl())) return;
    let isOurs = false;
    try {
      await this.store.update(CONTROL_PATH, CONTROL, (control) => {
        const next = afterRestore(control ?? NO_CONTROL, lost.since, this.store.now());
        isOurs = next !== control;
        return next;
      });
    } finally {
      // Only the last try counts, since another process may have won the race. A write that failed may have landed.
      this.hasNews ||= isOurs;
    }
    if (this.store.lost === lost) this.store.lost = null;
  }

  /** Whether this process was the one to write that suspension, since it was last asked. */
  takeRestoreNews(): boolean {
    const { hasNews } = this;
    this.hasNews = false;
    return hasNews;
  }

  async readControl(): Promise<Control | Unreadable> {
    await this.store.read(CONTROL_PATH, CONTROL);
    return this.control();
  }

  async updateControl(change: (control: Control) => Control): Promise<void> {
    if (this.store.lost) await this.noteRestore();
    return this.store.update(CONTROL_PATH, CONTROL, (control) => change(control ?? NO_CONTROL));
  }

  /** Writing a variable makes no event, so an operator watches this one. */
  async poke(line?: Happening & Group): Promise<void> {
    if (isUnreadable(await this.readControl())) return;
    await this.updateControl((control) => ({
      ...control,
      history: line ? remember(control.history, line) : control.history,
      pokedAt: Math.max(this.store.now(), control.pokedAt + 1),
    }));
  }

  headPathOf({ name, source }: Holder): string {
    const own = headPath(name, source);
    if (this.store.peek(own, HEAD).index > 0) return own;
    const isOurs = (path: string): boolean => {
      const { value } = this.store.peek(path, HEAD);
      return value !== null && !isUnreadable(value) && sameSource(value.source, source);
    };
    return this.store.paths(headPrefix(name, source)).toSorted().find(isOurs) ?? own;
  }
}

function recordCodec(path: string): Codec<unknown> | undefined {
  return path.startsWith(JOBS) ? RECORD : path.startsWith(RESOURCES) ? RESOURCE : undefined;
}

/** A record's index moves with every write, and whether a batch job ran is asked of the time since the first. */
function withIntentIndex(record: JobRecord, index: number): JobRecord {
  const { intent } = record.rollout;
  if (!intent || intent.index !== undefined) return record;
  return { ...record, rollout: { ...record.rollout, intent: { ...intent, index } } };
}

/** The document, or null if it is missing or cannot be read. */
export function readable<T extends object>({ value }: Stored<T>): T | null {
  return isUnreadable(value) ? null : value;
}
