/** A survey of only the jobs that a commit edits. Its cost does not grow with the cluster, since it lists nothing. */
import { editedJobs } from '../decide/edits.js';
import type { Survey } from '../decide/survey.js';
import { readable } from '../ledger/ledger.js';
import { keyText } from '../model/identity.js';
import type { Snapshot } from '../model/snapshot.js';
import { placeOf } from './heads.js';
import type { Surveyor } from './survey.js';

/** Null unless those jobs are the same ones as before, and each is now to be registered. */
export async function surveyEdits(surveyor: Surveyor, before: Survey, snapshot: Snapshot): Promise<Survey | null> {
  const { cluster, options } = surveyor;
  const edited = editedJobs(before, snapshot).map(({ desired }) => desired);
  if (edited.length === 0) return null;
  await options.signers?.require(snapshot);
  const own = edited.flatMap(({ key }) => readable(cluster.ledger(key.region).record(key)) ?? []);
  const project = { ...before.project, candidates: [...new Set(edited.map(({ file }) => file))], packs: [] };
  const ledgers = before.reachable.map((name) => cluster.ledger(name));
  const [place, { jobs, problems }] = await Promise.all([
    placeOf(ledgers, before.owner, snapshot, options),
    surveyor.render({ snapshot, project, known: own, fresh: false, isPart: true }, before),
  ]);
  const names = (some: typeof jobs): string => String(some.map(({ key, file }) => `${file} ${keyText(key)}`).sort());
  if (place.precedence !== 'ahead' || problems.length > 0 || names(jobs) !== names(edited)) return null;
  const survey = { ...before, snapshot, place, partial: true };
  const assessments = await Promise.all(jobs.map((desired) => surveyor.reassess(desired, survey)));
  return assessments.every(({ action }) => action.do === 'apply') ? { ...survey, assessments } : null;
}
