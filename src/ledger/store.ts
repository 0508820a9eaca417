import { isDeepStrictEqual } from 'node:util';
import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../model/backoff.js';
import { DroverError } from '../model/errors.js';
import { isUnreadable } from '../model/record.js';
import type { NomadClient } from '../nomad/client.js';
import { isNomadError } from '../nomad/errors.js';
import {
  type Blocking,
  deleteVariable,
  listVariables,
  readVariable,
  type VariableAddress,
  writeVariable,
} from '../nomad/variables.js';
import { type Codec, type Damage, decode, encode } from './codec.js';

const MOST_CONFLICTS = 8;

/** A document, and the index that a compare-and-set must name to replace it: 0 where there is none. */
export interface Stored<T> {
  readonly index: number;
  readonly value: T | Damage | null;
}

type Change<T> = (current: T | null, index: number) => T | null | undefined;

const ABSENT = { index: 0, value: null } as const;

interface Entry extends Stored<unknown> {
  /** When this process last learnt of it, on the store's own count. */
  readonly tick: number;
}

/** JSON documents in one region's Nomad Variables, written by compare-and-set, and cached by their index. */
export class Store {
  private readonly entries = new Map<string, Entry>();
  private readonly updates = new Map<string, Promise<unknown>>();
  private tick = 0;

  constructor(
    private readonly nomad: NomadClient,
    readonly region: string,
    private readonly namespace: string,
  ) {}

  /** By the clock of the region's Nomad. */
  now(): number {
    return this.nomad.now(this.region);
  }

  /** As last read or written. */
  peek<T>(path: string, _codec: Codec<T>): Stored<T> {
    return (this.entries.get(path) as Stored<T> | undefined) ?? ABSENT;
  }

  paths(prefix: string): string[] {
    return [...this.entries.keys()].filter((path) => path.startsWith(prefix));
  }

  async read<T>(path: string, codec: Codec<T>): Promise<Stored<T>> {
    const started = this.tick;
    const variable = await readVariable(this.nomad, this.address(path));
    if (!variable) this.forget(path, started);
    else if (variable.ModifyIndex >= this.peek(path, codec).index || !this.changedSince(path, started)) {
      this.keep(path, { index: variable.ModifyIndex, value: decode(codec, variable) });
    }
    return this.peek(path, codec);
  }

  /**
   * Lists `prefix`, and reads what has changed among the paths that `codecFor` knows. `fresh` reads them all. Returns
   * whether there was anything to read or to forget.
   */
  async refresh(
    prefix: string,
    codecFor: (path: string) => Codec<unknown> | undefined,
    fresh: boolean,
  ): Promise<boolean> {
    const started = this.tick;
    const { stubs } = await listVariables(this.nomad, this.address(prefix));
    const listed = new Set(stubs.map(({ Path }) => Path));
    const gone = this.paths(prefix).filter((path) => !listed.has(path) && !this.changedSince(path, started));
    for (const path of gone) this.entries.delete(path);
    const reads = stubs.flatMap(({ Path, ModifyIndex }) => {
      const known = this.entries.get(Path)?.index ?? 0;
      const isKnown = known === ModifyIndex || (known > ModifyIndex && this.changedSince(Path, started));
      const codec = fresh || !isKnown ? codecFor(Path) : undefined;
      return codec ? [this.read(Path, codec)] : [];
    });
    await Promise.all(reads);
    return gone.length + reads.length > 0;
  }

  /** Waits until something under `prefix` changes, and returns the index to wait from next. */
  async watch(prefix: string, blocking: Blocking): Promise<number> {
    return (await listVariables(this.nomad, this.address(prefix), blocking)).index;
  }

  /** Null deletes. Throws a `conflict` if the document is no longer at `index`. */
  async write<T>(path: string, value: T | null, index: number): Promise<Stored<T>> {
    if (value === null) {
      await deleteVariable(this.nomad, this.address(path), index);
      this.entries.delete(path);
      return ABSENT;
    }
    const stored = { index: await writeVariable(this.nomad, this.address(path), encode(value), index), value };
    this.keep(path, stored);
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

  private async updateNow<T>(path: string, codec: Codec<T>, change: Change<T>): Promise<void> {
    for (let conflicts = 0; ; conflicts++) {
      const { index, value } = conflicts === 0 ? this.peek(path, codec) : await this.read(path, codec);
      const damage = isUnreadable(value as object | null) ? (value as Damage) : null;
      if (damage?.newer) throw new DroverError(damage.unreadable);
      const next = change(damage ? null : (value as T | null), index);
      if (next === undefined || isDeepStrictEqual(next, value)) return;
      try {
        await this.write(path, next, index);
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

  private keep(path: string, { index, value }: Stored<unknown>): void {
    this.entries.set(path, { index, value, tick: ++this.tick });
  }

  private changedSince(path: string, tick: number): boolean {
    return (this.entries.get(path)?.tick ?? 0) > tick;
  }

  /** An answer that set out before our own write says nothing about that write. */
  private forget(path: string, asOf: number): void {
    if (!this.changedSince(path, asOf)) this.entries.delete(path);
  }
}
