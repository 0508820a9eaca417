/** The first write of a pass: it makes its commit the newest in every region that it has business in. */
import type { Assessment } from '../decide/assessment.js';
import { callDeadline } from '../decide/settle.js';
import type { Survey } from '../decide/survey.js';
import { describeError, UnavailableError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import { outlastCall } from '../kinds/job/calls.js';
import type { Cluster } from '../cluster/cluster.js';
import { moveHead, overtakerOf, placeOf } from './heads.js';
import type { Surveyor, SurveyRequest } from './survey.js';

export interface Claimed {
  readonly survey: Survey;
  /** The regions whose head record names the commit. */
  readonly regions: readonly string[];
}

export interface EarlierPasses {
  /** The commit of this process's last pass. */
  readonly rechecked: string | undefined;
  /** Whether this process has a rollout of the job under way. */
  isOwn(key: JobKey): boolean;
}

/**
 * Claims the heads, and surveys again if that shows the survey to be out of date. An older pass writes its intent and then
 * reads the head, and this one writes the head and then reads the records. So either that pass gives way, or its intent
 * is seen here.
 */
export async function claimPass(
  surveyor: Surveyor,
  request: SurveyRequest,
  survey: Survey,
  earlier: EarlierPasses,
): Promise<Claimed> {
  const { cluster, options } = surveyor;
  const sha = survey.snapshot.commit?.sha;
  let claimed = await claimHeads(cluster, survey, options);
  const claimAgain = async (): Promise<Claimed> => {
    const again = await surveyor.survey({ ...request, fresh: false });
    return again.overtaken === null ? claimHeads(cluster, again, options) : { survey: again, regions: [] };
  };

  const isSettled = (region: string): boolean =>
    survey.place.heads.get(region) === sha && (earlier.rechecked ?? sha) === sha;
  const moved =
    sha === undefined || claimed.survey.overtaken !== null ? [] : claimed.regions.filter((one) => !isSettled(one));
  await Promise.all(moved.map((region) => cluster.ledger(region).refreshRecords()));
  // Another source's pass shares the ledger, and may have been the one that read the change.
  if (moved.some((region) => cluster.ledger(region).store.recordsLearnt !== survey.learnt.get(region)))
    claimed = await claimAgain();

  // An older pass may be about to create a job that this commit does not have.
  const unborn = claimed.survey.orphans.filter(({ live, record }) => {
    const isOpen = (callDeadline(record) ?? 0) > cluster.nomad.now(record.key.region);
    return !live && isOpen && !earlier.isOwn(record.key) && claimed.survey.overtaken === null;
  });
  await Promise.all(
    unborn.map(({ record: { key } }) => outlastCall(cluster, key, cluster.ledger(key.region).record(key).index)),
  );
  return unborn.length > 0 ? claimAgain() : claimed;
}

/** Throws if no region's ledger can be written. Where only some cannot, nothing is registered in those. */
export async function claimHeads(cluster: Cluster, survey: Survey, { force }: { force: boolean }): Promise<Claimed> {
  const { owner, snapshot, reachable, partial } = survey;
  const keys = [
    ...survey.assessments.map(({ desired }) => desired.key),
    ...survey.orphans.map(({ record }) => record.key),
    ...survey.resources.map(({ key }) => key),
  ];
  const used = [
    ...new Set([
      ...keys.map(({ region }) => region),
      ...survey.project.regions.filter((name) => name !== 'global'),
      ...survey.unseen.filter((name) => cluster.knownRegions().includes(name)),
    ]),
  ].sort();
  const wanted = reachable.filter((region) => used.includes(region) || cluster.ledger(region).head(owner).index > 0);
  const first = reachable.find((region) => region === survey.defaultRegion) ?? reachable[0] ?? '';
  const regions = new Set(wanted.length > 0 ? wanted : [first]);

  const failures = new Map<string, unknown>();
  let { place } = survey;
  const claim = async (region: string): Promise<void> => {
    const ledger = cluster.ledger(region);
    for (let tries = 0; tries < 5 && overtakerOf(place) === null; tries++) {
      const here = tries === 0 ? survey.place : await placeOf([ledger], owner, snapshot, { force });
      if (here.precedence !== 'ahead' && overtakerOf(place) === null) place = { ...here, heads: place.heads };
      if (overtakerOf(here) !== null) return;
      const before = await moveHead(ledger, owner, { snapshot, place: here, regions: used, partial });
      if (before === null) continue;
      // A pass that is still under way may have just begun to use a region, and looks for newer commits there.
      const more = before.filter((name) => reachable.includes(name) && !regions.has(name));
      for (const name of more) regions.add(name);
      return claimAll(more);
    }
    if (overtakerOf(place) !== null) return;
    throw new UnavailableError(`other passes keep moving the head record in region ${region}`, 'Try again.');
  };
  const claimAll = async (names: readonly string[]): Promise<void> =>
    void (await Promise.all(names.map((name) => claim(name).catch((error: unknown) => failures.set(name, error)))));
  await claimAll([...regions]);
  if (failures.size === regions.size) throw [...failures.values()][0];

  const assessments = failures.size === 0 ? survey.assessments : survey.assessments.map((one) => barred(one, failures));
  const resources = survey.resources.map((one) =>
    failures.has(one.key.region) ? { ...one, action: unwritable(failures.get(one.key.region)) } : one,
  );
  return {
    survey: { ...survey, place, overtaken: overtakerOf(place), assessments, resources },
    regions: [...regions].filter((region) => !failures.has(region)),
  };
}

function barred(assessment: Assessment, failures: ReadonlyMap<string, unknown>): Assessment {
  const error = failures.get(assessment.desired.key.region);
  return error ? { ...assessment, unsettled: false, presence: undefined, action: unwritable(error) } : assessment;
}

function unwritable(error: unknown): { do: 'report'; outcome: 'unknown'; summary: string } {
  return { do: 'report', outcome: 'unknown', summary: describeError(error) };
}
