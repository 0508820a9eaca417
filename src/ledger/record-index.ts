/**
 * Copies of all the records in a few variables, so that a new process need not read each. It is only a cache: a copy
 * counts only at the very index that the list gives for its record, so a stale or lost one costs a read and nothing else.
 */
import { hash } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import type { NomadClient } from '../nomad/client.js';
import { deleteVariable, readVariable, type VariableAddress, writeVariable } from '../nomad/variables.js';
import { INDEX } from './paths.js';

const FORMAT = '1';
/** A variable holds 64 KiB. */
const PART_BYTES = 64_000;
const RECORDS_IN_A_PART = 250;
const LARGEST_PART = 16 * 1024 * 1024;
/** Fewer records than this are read one by one, and fewer changes than this are not worth a write. */
export const FEWEST_RECORDS = 50;
const FEWEST_CHANGES = 5;
/** An operator's own records change all day, and it needs no copies itself. */
const REST = 300_000;

export type Copy = readonly [path: string, index: number, format: number, value: unknown];

export class RecordIndex {
  /** The records that have been read or written since their copies were made. */
  readonly outdated = new Set<string>();
  private savedAt = -Infinity;

  constructor(
    private readonly nomad: NomadClient,
    private readonly place: Omit<VariableAddress, 'path'>,
  ) {}

  /** A part that cannot be read has no copies. */
  async read(path: string): Promise<readonly Copy[]> {
    try {
      const { format, data = '' } = (await readVariable(this.nomad, { ...this.place, path }))?.Items ?? {};
      const json = await promisify(gunzip)(Buffer.from(data, 'base64'), { maxOutputLength: LARGEST_PART });
      const copies = format === FORMAT ? (JSON.parse(json.toString()) as unknown[]) : [];
      return copies.filter((copy): copy is Copy => Array.isArray(copy));
    } catch {
      return [];
    }
  }

  /** `parts` has the index of each part that there is, and is kept up to date. Never rejects. */
  async save(records: () => readonly Copy[], parts: Map<string, number>): Promise<void> {
    if (this.outdated.size < FEWEST_CHANGES || performance.now() - this.savedAt < REST) return;
    const [copies, outdated] = [records(), new Set(this.outdated)];
    if (copies.length < FEWEST_RECORDS) return;
    this.savedAt = performance.now();
    this.outdated.clear();
    const existing = [...parts.keys()].filter((path) => path.startsWith(INDEX));
    const before = Math.min(Number(existing[0]?.replace(/.*-/, '')) || 1, copies.length);
    let count = 2 ** Math.ceil(Math.log2(Math.max(before, copies.length / RECORDS_IN_A_PART)));
    let written: Map<string, string> | null;
    while (
      !(written = await pack(
        copies,
        count,
        (path, some) => !parts.has(path) || some.some(([one]) => outdated.has(one)),
      ))
    ) {
      if ((count *= 2) > copies.length) return;
    }
    const write = async ([path, data]: [string, string]): Promise<void> => {
      const address = { ...this.place, path };
      const stored = await writeVariable(this.nomad, address, { format: FORMAT, data }, parts.get(path) ?? 0);
      parts.set(path, stored.ModifyIndex);
    };
    const remove = (path: string): Promise<unknown> =>
      deleteVariable(this.nomad, { ...this.place, path }, parts.get(path) ?? 0).then(() => parts.delete(path));
    const others = existing.filter((path) => !path.endsWith(`-of-${count}`));
    await Promise.allSettled([...[...written].map(write), ...others.map(remove)]);
  }
}

/** The data of those of `count` parts that are due, by path. Null if one would be too large. */
async function pack(
  copies: readonly Copy[],
  count: number,
  isDue: (path: string, copies: readonly Copy[]) => boolean,
): Promise<Map<string, string> | null> {
  const groups = Array.from({ length: count }, (): Copy[] => []);
  for (const copy of copies) groups[parseInt(hash('sha1', copy[0]).slice(0, 6), 16) % count]?.push(copy);
  const packed = new Map<string, string>();
  for (const [number, some] of groups.entries()) {
    const path = `${INDEX}${number + 1}-of-${count}`;
    if (!isDue(path, some)) continue;
    const data = (await promisify(gzip)(JSON.stringify(some))).toString('base64');
    if (data.length > PART_BYTES) return null;
    packed.set(path, data);
  }
  return packed;
}
