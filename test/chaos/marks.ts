// Tasks write down what they do, each time as an empty file that is named REGION.JOB.REVISION.WHAT.ALLOCATION.PROCESS.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

export interface Mark {
  region: string;
  id: string;
  revision: string;
  /** `read` is the reader's word that it works with this revision of its Variable. */
  what: 'start' | 'done' | 'read';
  allocation: string;
  at: number;
}

/** The shell command that leaves a mark. */
export function mark(folder: string, id: string, what: Mark['what'], revision = '$VERSION'): string {
  return `: > "${folder}/$NOMAD_REGION.${id}.${revision}.${what}.$NOMAD_ALLOC_ID.$$"`;
}

export function readMarks(folder: string): Mark[] {
  const marks = readdirSync(folder).map((name) => {
    const [region, id, revision, what, allocation] = name.split('.');
    return { region, id, revision, what, allocation, at: Math.floor(statSync(join(folder, name)).mtimeMs) } as Mark;
  });
  return marks.sort((a, b) => a.at - b.at);
}
