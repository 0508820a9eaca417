// The seeded stream of commits. Each method takes the draft of one commit, and gives that of the next.
import * as cast from './cast.ts';
import type { Dice } from './dice.ts';

const { CHEAP, isGood, isGuest, isResource, MIGRATION, PASSWORD, VERIFIED } = cast;

/** A mistake in the files. It has a typo, a folder that the file of `id` has strayed into, or both. */
export interface Slip {
  name: string;
  id?: string;
  typo?: 'job' | 'path' | 'key' | 'metric';
  folder?: string;
}

export interface Draft {
  /** Id -> revision. */
  revisions: Record<string, string>;
  lastGood: Record<string, string>;
  /** Id -> the folder that its file has been moved to. */
  folders: Record<string, string>;
  /** The `max` of the Prometheus check, if it has been changed. Each gives the same verdicts. */
  bound?: number;
  slip?: Slip;
}

/** Parts of the scene that an older build lacks. */
export const PARTS = {
  resources: [...cast.RESOURCES, PASSWORD, 'reader', cast.TENANT],
  verification: [...VERIFIED, cast.SMOKE_TEST],
};

/** More prunes at once would need a person. */
const MOST_LEAVING = { jobs: 6, policies: 2 };
const MOST_GUESTS = 9;

export class Story {
  /** Everything that is always in Git. */
  readonly residents: string[];
  /** What a fault of this round may rightly have left held, though Git has it right. */
  private readonly upset = new Set<string>();
  /** Every commit has it, for as long as it is set. */
  slip?: Slip;
  private count = 1;

  constructor(
    private readonly dice: Dice,
    without: string[],
  ) {
    const all = [...Object.keys(cast.SERVICES), MIGRATION, ...CHEAP, cast.PARKED, ...Object.values(PARTS).flat()];
    this.residents = [...new Set(all)].filter((id) => !without.some((part) => PARTS[part]?.includes(id)));
  }

  /** Those of them that are in the scene. */
  among(ids: string[]): string[] {
    return ids.filter((id) => this.residents.includes(id));
  }

  /** A fault calls this when it may leave a hold that only a new revision lifts. */
  upsets(...ids: string[]): void {
    for (const id of this.among(ids)) this.upset.add(id);
  }

  opening(): Draft {
    const revisions = Object.fromEntries([...this.residents, 'guest-0', 'guest-1'].map((id) => [id, '1']));
    return { revisions, lastGood: revisions, folders: {} };
  }

  /** Gives these a new revision. */
  change(draft: Draft, ids: string[], flaw = ''): Draft {
    return this.tell(draft, (revisions, fresh) => ids.forEach((id) => (revisions[id] = fresh + flaw)));
  }

  /** It changes things that run, which often fails, and always an idle job, so that there is a register call to aim at. */
  next(draft: Draft, live: Set<string>): Draft {
    const { dice } = this;
    return this.tell(draft, (revisions, fresh) => {
      revisions[dice.pick(this.among([...CHEAP, cast.TENANT]))] = fresh;
      if (dice.chance(35))
        for (const id of dice.shuffled(this.among(cast.RESOURCES)).slice(0, 1)) revisions[id] = fresh;
      if (dice.chance(50)) this.dismiss(revisions, live, 1);
      const isPolicy = dice.chance(20) && this.residents.includes('acl-policy/team');
      const hasRoom = Object.keys(revisions).filter(isGuest).length < MOST_GUESTS;
      if (hasRoom) revisions[`${isPolicy ? 'acl-policy/team' : 'guest'}-${fresh}`] = fresh;
      // A repair that came at once would overtake most rollbacks.
      for (const id of unwell(draft))
        if (id !== PASSWORD && dice.chance(25)) revisions[id] = this.repair(draft, id, fresh);
      const ids = [dice.pick(this.among(cast.AUTO_REVERTING))];
      if (dice.chance(70)) ids.push(dice.pick(this.among(['staged', 'api', MIGRATION, 'reverting', ...VERIFIED])));
      for (const id of ids) revisions[id] = fresh + (dice.chance(35) ? '' : VERIFIED.includes(id) ? '-sick' : '-bad');
      if (ids.includes(MIGRATION) && dice.chance(60)) revisions.api = fresh;
    });
  }

  /**
   * A commit that must turn green. It leaves sound jobs alone, so that one that is stuck shows. It takes in the jobs
   * that only a dropped commit had, since no history shows their removal, and their prune rightly waits for a person.
   */
  ending(draft: Draft, live: Set<string>, stranded: string[]): Draft {
    const folders = { ...draft.folders, ...(stranded.includes(cast.PARKED) && { [cast.PARKED]: 'jobs' }) };
    return this.tell({ ...draft, folders }, (revisions, fresh) => {
      for (const id of unwell(draft)) revisions[id] = this.repair(draft, id, fresh);
      for (const id of [...this.upset, ...stranded.filter(isGuest)]) revisions[id] = fresh;
      this.upset.clear();
      this.dismiss(revisions, new Set([...live].filter((id) => !stranded.includes(id))), MOST_GUESTS);
    });
  }

  /** Removes guests that Nomad has, but never so many that the guard against a mass prune would hold them. */
  private dismiss(revisions: Draft['revisions'], live: Set<string>, most: number): void {
    const guests = Object.keys(revisions).filter((id) => isGuest(id) && live.has(id));
    for (const id of guests.slice(0, most)) {
      const leaving = [...live].filter((one) => isGuest(one) && isResource(one) === isResource(id) && !revisions[one]);
      const limit = isResource(id) ? MOST_LEAVING.policies : MOST_LEAVING.jobs;
      if ([...leaving, id].flatMap(cast.subjectsOf).length <= limit) delete revisions[id];
    }
  }

  /** By a revert or by a fix. Nobody reverts to an old migration, and a new password would take a rollout of its own. */
  private repair({ lastGood }: Draft, id: string, fresh: string): string {
    return id === PASSWORD || (id !== MIGRATION && this.dice.chance(50)) ? lastGood[id] : fresh;
  }

  private tell(draft: Draft, change: (revisions: Draft['revisions'], fresh: string) => void): Draft {
    const revisions = { ...draft.revisions };
    change(revisions, String(++this.count));
    const good = Object.entries(revisions).filter(([id, revision]) => isGood(revision) && !isGuest(id));
    const lastGood = { ...draft.lastGood, ...Object.fromEntries(good) };
    return { revisions, lastGood, folders: draft.folders, bound: draft.bound, slip: this.slip };
  }
}

function unwell({ revisions }: Draft): string[] {
  return Object.keys(revisions).filter((id) => !isGood(revisions[id]));
}
