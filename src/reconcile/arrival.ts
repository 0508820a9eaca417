/** A job's record follows its file to a new path, and keeps the commit that deployed it, which has no such file. */
import type { History } from '../model/snapshot.js';

const MOST_EDITS = 100;

/** The earliest commit since `deployed` from which `file` was there. It is `deployed` where the history shows no other. */
export async function arrivalOf(file: string, history: History, deployed: string): Promise<string> {
  if (await history.fileAt(deployed, file)) return deployed;
  let last = await history.lastChangeTo(file);
  for (let edits = 0; last && edits < MOST_EDITS; edits++) {
    if ((await history.at(last.sha).compareWith(deployed)) !== 'newer') break;
    if (!(await history.fileAt(last.parent, file))) return last.sha;
    last = await history.at(last.parent).lastChangeTo(file);
  }
  return deployed;
}
