/** What a reconciler keeps of the last pass that got as far as deciding. */
import type { Survey } from '../decide/survey.js';
import type { Home } from '../ledger/heads.js';
import type { DesiredJob } from '../model/desired.js';
import { keyText } from '../model/identity.js';
import type { Role } from '../model/status.js';
import type { Claimed } from './claim.js';
import type { HeadGuard } from './head-guard.js';
import { StatusBuilder } from './pass-status.js';
import { Recheck } from './recheck.js';
import type { Surveyor } from './survey.js';
import { Upkeep } from './upkeep.js';

export interface Pass {
  readonly survey: Survey;
  readonly home: Home;
  readonly wanted: ReadonlyMap<string, DesiredJob>;
  /** Null while only the commit's edits have been surveyed. */
  readonly statuses: StatusBuilder | null;
  readonly recheck: Recheck;
  /** Null if the pass may not write. */
  readonly upkeep: Upkeep | null;
}

export function passOf({ survey, regions }: Claimed, surveyor: Surveyor, guard: HeadGuard, role: Role): Pass {
  const { cluster } = surveyor;
  const ledgersOf = (names: readonly string[]): Home['ledgers'] => names.map((name) => cluster.ledger(name));
  const home = { owner: survey.owner, ledgers: ledgersOf(survey.reachable), claimed: ledgersOf(regions) };
  return {
    survey,
    home,
    wanted: wantedIn(survey),
    statuses: new StatusBuilder(survey, home, role),
    recheck: new Recheck(surveyor, survey, role),
    upkeep: regions.length > 0 ? new Upkeep(cluster, survey, guard) : null,
  };
}

export function withEdits(before: Pass, edits: Survey): Pass {
  return { ...before, survey: edits, wanted: wantedIn(edits, new Map(before.wanted)), statuses: null };
}

function wantedIn({ assessments }: Survey, wanted = new Map<string, DesiredJob>()): Map<string, DesiredJob> {
  for (const { desired } of assessments) wanted.set(keyText(desired.key), desired);
  return wanted;
}
