/** Whether a commit only edits or adds a few jobs that nothing else bears on, so that they can start ahead of its pass. */
import type { DesiredJob } from '../model/desired.js';
import { keyText } from '../model/identity.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Survey } from './survey.js';

/** With more, a whole pass is as quick. */
const MOST_FILES = 20;

export interface Edits {
  /** The jobs of the edited files, as the last survey has them. */
  readonly edited: readonly DesiredJob[];
  readonly added: readonly string[];
}

/** Null if it takes a whole pass to see what may start. */
export function editsOf(before: Survey, snapshot: Snapshot): Edits | null {
  const earlier = before.snapshot;
  if (!snapshot.isTip || !earlier.isTip || snapshot.missingSubmodules?.length || !isAtRest(before)) return null;
  const changed = snapshot.files.filter((file) => snapshot.stamp(file) !== earlier.stamp(file));
  if (changed.length === 0 || changed.length > MOST_FILES) return null;
  const added = changed.filter((file) => !earlier.files.includes(file));
  const files = new Set(changed);
  const edited = before.assessments.filter(({ desired }) => files.has(desired.file)).map(({ desired }) => desired);
  const areJobFiles = new Set(edited.map(({ file }) => file)).size + added.length === files.size;
  const isNoneGone = snapshot.files.length === earlier.files.length + added.length;
  // What a job waits for may be changed by the same commit, as when it includes one of these files.
  const isAlone = ({ key, inputs }: DesiredJob): boolean =>
    inputs.pack === undefined && !before.order.get(keyText(key))?.length;
  return areJobFiles && isNoneGone && edited.every(isAlone) ? { edited, added } : null;
}

/** Whether `jobs`, as the changed files now give them, are the same ones as before, and new ones that stand alone. */
export function mayStartEarly(before: Survey, { edited, added }: Edits, jobs: readonly DesiredJob[]): boolean {
  const names = (some: readonly DesiredJob[]): string =>
    String(some.map(({ key, file }) => `${file} ${keyText(key)}`).sort());
  const fresh = jobs.filter(({ file }) => added.includes(file));
  if (names(jobs.filter((job) => !fresh.includes(job))) !== names(edited)) return false;
  if (added.length === 0) return true;
  // A new id can be a duplicate, or what another job waits for. One from outside Git must be known to be withheld.
  const ids = new Set(fresh.map(({ key }) => key.id));
  return (
    new Set(fresh.map(({ file }) => file)).size === added.length &&
    before.problems.length === 0 &&
    !before.assessments.some(({ desired }) => ids.has(desired.key.id)) &&
    fresh.every(({ inputs }) => inputs.withheld === undefined) &&
    jobs.every(({ settings }) => settings.dependsOn.length === 0 && !settings.stages && !settings.verify?.length)
  );
}

/** The survey is whole and of the newest commit, and nothing in it is on its way out. */
function isAtRest({ partial, place, orphans, pruned, resources, unseen }: Survey): boolean {
  const isLeaving =
    orphans.length > 0 || pruned.some(({ running }) => running) || resources.some((one) => !one.desired);
  return !partial && place.precedence === 'ahead' && unseen.length === 0 && !isLeaving;
}
