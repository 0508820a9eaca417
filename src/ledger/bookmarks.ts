/** How far this machine has seen a ledger get. It is kept on disk, since a restored snapshot takes back all that is in Nomad. */
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Variable } from '../nomad/variables.js';
import { segment } from './paths.js';

export interface Bookmark {
  readonly index: number;
  /** By Nomad's clock. */
  readonly at: number;
}

/** One file for each document. A folder that cannot be read or written has none, which is as on a new machine. */
export class Bookmarks {
  /** `ledger` tells this one from every other, and from a copy of it in another cluster. */
  constructor(
    private readonly folder: string,
    private readonly ledger: readonly string[],
  ) {}

  /** Call it before Nomad is asked, or another process may have got further meanwhile. The result takes Nomad's answer. */
  find(path: string): (variable: Variable) => Bookmark | undefined {
    try {
      const { created, index, at } = JSON.parse(readFileSync(this.fileOf(path), 'utf8')) as Record<string, unknown>;
      const bookmark = { index: Number(index), at: Number(at) };
      // A document that was made anew, as in a cluster that was built again, has a past of its own.
      return ({ CreateTime }) => (CreateTime === created ? bookmark : undefined);
    } catch {
      return () => undefined;
    }
  }

  keep(path: string, { CreateTime: created, ModifyIndex: index }: Variable, at: number): void {
    try {
      mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      writeFileSync(this.fileOf(path), JSON.stringify({ created, index, at }));
    } catch {
      // The forge is the other witness of a restore.
    }
  }

  private fileOf(path: string): string {
    return join(this.folder, segment(path, ...this.ledger, path));
  }
}
