import { isDeepStrictEqual } from 'node:util';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../model/backoff.js';
import { DroverError } from '../model/errors.js';
import { isUnreadable } from '../model/record.js';
import type { NomadClient } from '../nomad/client.js';
import { isNomadError } from '../nomad/errors.js';
import {
  deleteVariable,
  listVariables,
  readVariable,
  type VariableAddress,
  type VariableStub,
  writeVariable,
} from '../nomad/variables.js';
import { Pacer } from '../timing/pacer.js';
import type { Bookmark, Bookmarks } from './bookmarks.js';
import { type Codec, type Damage, decode, encode } from './codec.js';
import { INDEX, isBookmarked, isRecordPath, ROOT } from './paths.js';
import { type Copy, FEWEST_RECORDS, RecordIndex } from './record-index.js';

const MOST_CONFLICTS = 8;
/** No read lasts this long, retries included. */
const LONGEST_READ = 600_000;

/** A document, and the index that a compare-and-set must name to replace it: 0 where there is none. */
export interface Stored<T> {
  readonly index: number;
  readonly value: T | Damage | null;
}

/** `all` trusts no cache. */
export type Depth = 'changed' | 'all';

type Change<T> = (current: T | null, index: number) => T | null | undefined;

const ABSENT = { index: 0, value: null } as const;

/** A document that this process deleted stays, as absent, so that a read which set out earlier cannot bring it back. */
interface Cached extends Stored<unknown> {
  /** When this process last learnt of it, on the store's own count. */
  readonly tick: number;
  /** The same, by Nomad's clock. */
  readonly at: number;
  /** For an absent one: the index that it had. */
  readonly deletedAt?: number;
}

/** One list, which began after its callers asked. They share what is read for it. */
interface Listing {
  readonly stubs: readonly VariableStub[];
  readonly started: number;
  readonly reads: Map<string, Promise<unknown>>;
  copies?: Promise<void>;
}

/** JSON documents in one region's Nomad Variables, written by compare-and-set, and cached by their index. */
export class Store {
  /** The index of this process's latest write. */
  lastWritten = 0;
  /** Grows whenever a read finds that another process has changed a record. */
  recordsLearnt = 0;
  /** Set once a document has turned out older than it was known to be. `since` is when it was last known at `index`. */
  lost: { readonly path: string; readonly index: number; readonly since: number } | null = null;
  private readonly lists = new Pacer(() => this.list());
  private readonly entries = new Map<string, Cached>();
  private readonly updates = new Map<string, Promise<unknown>>();
  /** The index of everything that the last list had, read or not. */
  private readonly listed = new Map<string, number>();
  /** By prefix. Each is worked out again once a document has come or gone below it. */
  private readonly pathsBelow = new Map<string, string[]>();
  /** By prefix. Each is worked out again once a document below it has changed. */
  private readonly valuesBelow = new Map<string, unknown[]>();
  private readonly index: RecordIndex;
  private tick = 0;

  constructor(
    private readonly nomad: NomadClient,
    readonly region: string,
    private readonly namespace: string,
    private readonly bookmarks?: Bookmarks,
  ) {
    this.index = new RecordIndex(nomad, { region, namespace });
  }

  /** By the clock of the region's Nomad. */
  now(): number {
    return this.nomad.now(this.region);
  }

  /** As last read or written. */
  peek<T>(path: string, _codec: Codec<T>): Stored<T> {
    const cached = this.entries.get(path);
    return cached?.index ? (cached as Stored<T>) : ABSENT;
  }

  paths(prefix: string): readonly string[] {
    const paths = this.pathsBelow.get(prefix) ?? [];
    if (this.pathsBelow.has(prefix)) return paths;
    for (const [path, { index }] of this.entries) if (index > 0 && path.startsWith(prefix)) paths.push(path);
    this.pathsBelow.set(prefix, paths);
    return paths;
  }

  /** Every document below `prefix`, as last read or written. */
  values<T>(prefix: string, codec: Codec<T>): readonly (T | Damage)[] {
    const values =
      this.valuesBelow.get(prefix) ??
      this.paths(prefix)
        .map((path) => this.peek(path, codec).value)
        .filter((value) => value !== null);
    this.valuesBelow.set(prefix, values);
    return values as (T | Damage)[];
  }

  /** The paths that the last list had, least recently written first. */
  listedPaths(prefix: string): string[] {
    const found = [...this.listed].filter(([path]) => path.startsWith(prefix));
    return found.sort(([, a], [, b]) => a - b).map(([path]) => path);
  }

  /** Reads a document only if the last list showed that it has changed. */
  async catchUp<T>(path: string, codec: Codec<T>): Promise<Stored<T>> {
    const known = this.peek(path, codec);
    return (this.listed.get(path) ?? 0) > known.index ? this.read(path, codec) : known;
  }

  async read<T>(path: string, codec: Codec<T>): Promise<Stored<T>> {
    const started = this.tick;
    const bookmarkOf = isBookmarked(path) && !this.entries.has(path) ? this.bookmarks?.find(path) : undefined;
    const variable = await readVariable(this.nomad, this.address(path));
    const isOutrun = this.changedSince(path, started);
    const { index } = this.peek(path, codec);
    if (!variable && !isOutrun && index > 0) this.learn(path, ABSENT);
    // Only a record can have been taken from a copy.
    const isKnown = variable?.ModifyIndex === index && !isRecordPath(path);
    if (variable && !isKnown && (!isOutrun || variable.ModifyIndex >= (index || this.deletedAt(path) + 1))) {
      this.learn(path, { index: variable.ModifyIndex, value: decode(codec, variable) }, bookmarkOf?.(variable));
    }
    return this.peek(path, codec);
  }

  /** Lists the ledger, and reads what has changed among the paths that `codecFor` knows. */
  async refresh(codecFor: (path: string) => Codec<unknown> | undefined, depth: Depth): Promise<void> {
    const listing = await this.lists.run();
    const { stubs, started, reads } = listing;
    const isDue = ({ Path, ModifyIndex }: VariableStub): boolean => {
      const known = this.entries.get(Path)?.index ?? 0;
      const isKnown = known === ModifyIndex || (known > ModifyIndex && this.changedSince(Path, started));
      return (depth === 'all' || !isKnown) && codecFor(Path) !== undefined;
    };
    const due = stubs.filter(isDue);
    if (depth === 'changed' && due.length >= Math.max(FEWEST_RECORDS, stubs.length / 4))
      await (listing.copies ??= this.takeCopies(codecFor, started));
    const read = ({ Path }: VariableStub): Promise<unknown> => {
      const reading = reads.get(Path) ?? this.read(Path, codecFor(Path) as Codec<unknown>);
      reads.set(Path, reading);
      return reading;
    };
    await Promise.all(due.filter(isDue).map(read));
  }

  /** Brings the copies of the records up to date, if enough of them have changed. Never rejects. */
  saveIndex(codecFor: (path: string) => Codec<unknown> | undefined): Promise<void> {
    const copies = (): Copy[] =>
      [...this.entries].flatMap(([path, { index, value }]): Copy[] => {
        const format = codecFor(path)?.format;
        return format && index > 0 && !isUnreadable(value as object) ? [[path, index, format, value]] : [];
      });
    return this.index.save(copies, this.listed);
  }

  /** Null deletes. Throws a `conflict` if the document is no longer at `index`. */
  async write<T>(path: string, codec: Codec<T>, value: T | null, index: number): Promise<Stored<T>> {
    if (value === null) {
      await deleteVariable(this.nomad, this.address(path), index);
      this.keep(path, ABSENT, index);
      this.listed.delete(path);
      return ABSENT;
    }
    const variable = await writeVariable(this.nomad, this.address(path), encode(codec, value), index);
    const stored = { index: variable.ModifyIndex, value };
    if (isBookmarked(path) && !this.lost) this.bookmarks?.keep(path, variable, this.now());
    this.keep(path, stored);
    this.lastWritten = stored.index;
    return stored;
  }

  /**
   * Replaces a document by what `change` makes of it, starting over if another process gets in first. `change` is given
   * null for a missing or damaged document, and returns undefined to leave it alone or null to delete it.
   */
  update<T>(path: string, codec: Codec<T>, change: Change<T>): Promise<void> {
    const run = (): Promise<void> => this.updateNow(path, codec, change);
    const queued = (this.updates.get(path) ?? Promise.resolve()).then(run, run).finally(() => {
      if (this.updates.get(path) === queued) this.updates.delete(path);
    });
    this.updates.set(path, queued);
    return queued;
  }

  private async list(): Promise<Listing> {
    const started = this.tick;
    const { stubs } = await listVariables(this.nomad, this.address(ROOT));
    this.listed.clear();
    for (const { Path, ModifyIndex } of stubs) this.listed.set(Path, ModifyIndex);
    if (this.lost) this.forgiveStaleRead(this.lost.path, this.listed.get(this.lost.path));
    const gone = this.paths(ROOT).filter((path) => !this.listed.has(path) && !this.changedSince(path, started));
    for (const path of gone) this.learn(path, ABSENT);
    return { stubs, started, reads: new Map() };
  }

  private learn(path: string, stored: Stored<unknown>, bookmark?: Bookmark): void {
    const { index = 0, at = 0 } = this.entries.get(path) ?? bookmark ?? {};
    if (isRecordPath(path) && stored.index !== index) this.recordsLearnt++;
    if (stored.index > 0 && stored.index < index && at >= (this.lost?.since ?? 0))
      this.lost = { path, index, since: at };
    this.forgiveStaleRead(path, stored.index);
    this.keep(path, stored);
  }

  /** A leader that has just been deposed can give an old answer. After a restore, the lost index never comes back. */
  private forgiveStaleRead(path: string, index: number | undefined): void {
    if (this.lost?.path === path && this.lost.index === index) this.lost = null;
  }

  private async takeCopies(codecFor: (path: string) => Codec<unknown> | undefined, started: number): Promise<void> {
    const take = ([path, index, format, data]: Copy): void => {
      const codec = this.listed.get(path) === index && !this.changedSince(path, started) ? codecFor(path) : undefined;
      try {
        if (codec?.format !== format || this.entries.get(path)?.index === index) return;
        this.put(path, { index, value: codec.parse(data), tick: ++this.tick, at: this.now() });
        this.recordsLearnt++;
      } catch {
        // The record itself is read instead.
      }
    };
    await Promise.all(this.listedPaths(INDEX).map(async (part) => (await this.index.read(part)).forEach(take)));
  }

  private async updateNow<T>(path: string, codec: Codec<T>, change: Change<T>): Promise<void> {
    for (let conflicts = 0; ; conflicts++) {
      const { index, value } = conflicts === 0 ? this.peek(path, codec) : await this.read(path, codec);
      const damage = typeof value === 'object' && isUnreadable(value) ? (value as Damage) : null;
      if (damage?.newer) throw new DroverError(damage.unreadable);
      const next = change(damage ? null : (value as T | null), index);
      if (next === undefined || isDeepStrictEqual(next, value)) return;
      try {
        await this.write(path, codec, next, index);
        return;
      } catch (error) {
        if (!isNomadError(error, 'conflict') || conflicts === MOST_CONFLICTS) throw error;
        await sleep(backoff(conflicts, 5, 500, Math.random()));
      }
    }
  }

  private address(path: string): VariableAddress {
    return { region: this.region, namespace: this.namespace, path };
  }

  private keep(path: string, { index, value }: Stored<unknown>, had = this.entries.get(path)?.index): void {
    if (index > 0 && index !== had && isRecordPath(path)) this.index.outdated.add(path);
    this.put(path, { index, value, tick: ++this.tick, at: this.now(), deletedAt: index === 0 ? had : undefined });
    if (index > 0) return;
    const { tick } = this;
    setTimeout(() => this.entries.get(path)?.tick === tick && this.entries.delete(path), LONGEST_READ).unref();
  }

  private put(path: string, cached: Cached): void {
    if (!this.entries.get(path)?.index || cached.index === 0) {
      for (const prefix of this.pathsBelow.keys()) if (path.startsWith(prefix)) this.pathsBelow.delete(prefix);
    }
    for (const prefix of this.valuesBelow.keys()) if (path.startsWith(prefix)) this.valuesBelow.delete(prefix);
    this.entries.set(path, cached);
  }

  private deletedAt(path: string): number {
    return this.entries.get(path)?.deletedAt ?? 0;
  }

  private changedSince(path: string, tick: number): boolean {
    return (this.entries.get(path)?.tick ?? 0) > tick;
  }
}
