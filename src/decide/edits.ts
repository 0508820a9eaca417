/** Whether a commit does no more than edit a few jobs that nothing else bears on, so that they can start ahead of its pass. */
import { keyText } from '../model/identity.js';
import type { Snapshot } from '../model/snapshot.js';
import type { Assessment } from './assessment.js';
import type { Survey } from './survey.js';

/** With more, a whole pass is as quick. */
const MOST_FILES = 20;

/** The jobs of the edited files, as the survey `before` has them. Empty if it takes a whole pass to see what may start. */
export function editedJobs(before: Survey, snapshot: Snapshot): Assessment[] {
  const earlier = before.snapshot;
  const isSameTree = snapshot.files.length === earlier.files.length && !snapshot.missingSubmodules?.length;
  if (!snapshot.isTip || !earlier.isTip || !isSameTree || !isAtRest(before)) return [];
  const files = new Set(snapshot.files.filter((file) => snapshot.stamp(file) !== earlier.stamp(file)));
  const jobs = files.size > MOST_FILES ? [] : before.assessments.filter(({ desired }) => files.has(desired.file));
  const areJobFiles = new Set(jobs.map(({ desired }) => desired.file)).size === files.size;
  // What a job waits for may be changed by the same commit, as when it includes one of these files.
  const isAlone = ({ desired }: Assessment): boolean =>
    desired.inputs.pack === undefined && !before.order.get(keyText(desired.key))?.length;
  return areJobFiles && jobs.every(isAlone) ? jobs : [];
}

/** The survey is whole and of the newest commit, and nothing in it is on its way out. */
function isAtRest({ partial, place, orphans, pruned, resources, unseen }: Survey): boolean {
  const isLeaving =
    orphans.length > 0 || pruned.some(({ running }) => running) || resources.some((one) => !one.desired);
  return !partial && place.precedence === 'ahead' && unseen.length === 0 && !isLeaving;
}
