/** Reads a commit's statuses from a forge that lists them in pages. */
import { ForgeError, type ShownStatus } from './forge.js';

const MAX_PAGES = 20;

export interface StatusPage {
  /** Of those with one context, the highest `id` is the one that the commit shows. */
  readonly statuses: readonly (ShownStatus & { readonly id: number })[];
  readonly hasNext: boolean;
}

/** Pages count from 1. A list that is too long is an error, since a part of it could hide the latest status. */
export async function readStatusPages(readPage: (number: number) => Promise<StatusPage>): Promise<ShownStatus[]> {
  const all: StatusPage['statuses'][number][] = [];
  for (let number = 1; number <= MAX_PAGES; number++) {
    const { statuses, hasNext } = await readPage(number);
    all.push(...statuses);
    if (hasNext && statuses.length > 0) continue;
    const oldestFirst = all.sort((a, b) => a.id - b.id);
    return [...new Map(oldestFirst.map(({ id: _id, ...status }) => [status.context, status])).values()];
  }
  throw new ForgeError(`The commit has more than ${MAX_PAGES} pages of statuses`, 'refused');
}
