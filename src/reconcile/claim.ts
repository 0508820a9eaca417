/** The first write of a pass: it makes its commit the newest in every region that it has business in. */
import type { Assessment } from '../decide/assessment.js';
import type { Survey } from '../decide/survey.js';
import { describeError, UnavailableError } from '../model/errors.js';
import type { Cluster } from './cluster.js';
import { moveHead, overtakenBy } from './heads.js';

export interface Claimed {
  readonly survey: Survey;
  /** The regions whose head record names the commit. */
  readonly regions: readonly string[];
}

/** Throws if no region's ledger can be written. Where only some cannot, nothing is registered in those. */
export async function claimHeads(
  cluster: Cluster,
  survey: Survey,
  force: boolean,
  fetchedAt?: number,
): Promise<Claimed> {
  const { owner, snapshot, reachable } = survey;
  const keys = [
    ...survey.assessments.map(({ desired }) => desired.key),
    ...survey.orphans.map(({ record }) => record.key),
  ];
  const used = [
    ...new Set([
      ...keys.map(({ region }) => region),
      ...survey.project.regions.filter((name) => name !== 'global'),
      ...survey.unseen.filter((name) => cluster.knownRegions().includes(name)),
    ]),
  ].sort();
  const wanted = reachable.filter((region) => used.includes(region) || cluster.ledger(region).head(owner).index > 0);
  const regions =
    wanted.length > 0 ? wanted : [reachable.find((region) => region === survey.defaultRegion) ?? reachable[0] ?? ''];
  const failures = new Map<string, unknown>();
  let overtaken: string | null = null;
  const claim = async (region: string): Promise<void> => {
    const ledger = cluster.ledger(region);
    for (let tries = 0; tries < 5; tries++) {
      overtaken ??= force ? null : await overtakenBy([ledger], owner, snapshot, fetchedAt);
      if (overtaken !== null || (await moveHead(ledger, owner, snapshot, used, survey.partial))) return;
    }
    throw new UnavailableError(`other passes keep moving the head record in region ${region}`, 'Try again.');
  };
  await Promise.all(regions.map((region) => claim(region).catch((error: unknown) => failures.set(region, error))));
  if (failures.size === regions.length) throw [...failures.values()][0];
  const barred = (assessment: Assessment): Assessment => {
    const error = failures.get(assessment.desired.key.region);
    return error
      ? { ...assessment, action: { do: 'report', outcome: 'unknown', summary: describeError(error) } }
      : assessment;
  };
  return {
    survey: {
      ...survey,
      overtaken,
      assessments: failures.size === 0 ? survey.assessments : survey.assessments.map(barred),
    },
    regions: regions.filter((region) => !failures.has(region)),
  };
}
