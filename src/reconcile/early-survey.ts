/** A survey of only the jobs that a commit edits or adds. Its cost does not grow with the cluster, since it lists nothing. */
import { loadProject } from '../config/project.js';
import { editsOf, mayStartEarly } from '../decide/edits.js';
import type { Survey } from '../decide/survey.js';
import { readable } from '../ledger/ledger.js';
import type { Snapshot } from '../model/snapshot.js';
import { placeOf } from './heads.js';
import type { Surveyor } from './survey.js';

/** Null unless each of those jobs is now to be registered, and the added ones are new to Nomad and to the ledger. */
export async function surveyEdits(surveyor: Surveyor, before: Survey, snapshot: Snapshot): Promise<Survey | null> {
  const { cluster, options } = surveyor;
  const edits = editsOf(before, snapshot);
  if (!edits) return null;
  const { edited, added } = edits;
  await options.signers?.require(snapshot);
  const whole = added.length > 0 ? await loadProject(snapshot) : before.project;
  if (!added.every((file) => whole.candidates.includes(file))) return null;
  const own = edited.flatMap(({ key }) => readable(cluster.ledger(key.region).record(key)) ?? []);
  const project = { ...whole, candidates: [...new Set(edited.map(({ file }) => file)), ...added], packs: [] };
  const ledgers = before.reachable.map((name) => cluster.ledger(name));
  const [place, { jobs, problems }] = await Promise.all([
    placeOf(ledgers, before.owner, snapshot, options),
    surveyor.render({ snapshot, project, known: own, fresh: false, isPart: true }, before),
  ]);
  if (place.precedence !== 'ahead' || problems.length > 0 || !mayStartEarly(before, edits, jobs)) return null;
  const survey = { ...before, snapshot, project: whole, place, partial: true };
  const assessments = await Promise.all(jobs.map((desired) => surveyor.reassess(desired, survey)));
  const mayStart = assessments.every(
    ({ action, desired, recordIndex, stub }) =>
      action.do === 'apply' && !(added.includes(desired.file) && (recordIndex > 0 || stub)),
  );
  return mayStart ? { ...survey, assessments } : null;
}
