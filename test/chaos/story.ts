// The seeded stream of commits. A revision is a number; with "-bad" its task fails, and with "-broken" it does not parse.
import { batch, type Files, good, idle } from '../support/index.ts';
import type { Dice } from './dice.ts';
import { DEPENDANT, isGood, MIGRATION, type Revisions, SERVICES } from './evidence.ts';

const CHEAP = ['cheap-1', 'cheap-2', 'cheap-3'];
/** They come and go, and so are pruned. */
const GUESTS = ['guest-1', 'guest-2'];
const RESIDENTS = [...SERVICES, MIGRATION, ...CHEAP];

const SETTINGS = `name = "chaos"
prune = true

[[jobs]]
path = "canary.nomad.hcl"
promote_after = "1s"

[[jobs]]
path = "${DEPENDANT}.nomad.hcl"
depends_on = ["${MIGRATION}"]
`;

const UPDATES = { reverting: { auto_revert: true }, canary: { canary: 1, auto_revert: true } };

/** Its task leaves a line in `marks` when it starts, and a migration another when it has done its work. */
export function jobFile(id: string, revision: string, marks: string): string {
  if (revision.endsWith('-broken')) return `job "${id}" {\n  # ${revision}\n`;
  const mark = (what: string) => `echo >> "${marks}/${id}.$VERSION.$NOMAD_ALLOC_ID.${what}"`;
  const bad = !isGood(revision);
  const work = id === MIGRATION ? `sleep 1; ${mark('done')}` : 'exec sleep 7200';
  const script = `${mark('start')}; ${bad ? 'exit 1' : work}`;
  if (id === MIGRATION) return batch(id, script, { version: revision });
  if (CHEAP.includes(id) || GUESTS.includes(id)) return idle(id, { version: revision });
  return good(id, { version: revision, script, bad, logs: false, update: UPDATES[id] });
}

export function filesFor(jobs: Revisions, before: Revisions, marks: string): Files {
  const ids = Object.keys({ ...before, ...jobs });
  const files = ids.map((id) => [`${id}.nomad.hcl`, id in jobs ? jobFile(id, jobs[id], marks) : null]);
  return { 'drover.toml': SETTINGS, ...Object.fromEntries(files) };
}

export class Story {
  private count = 0;
  private jobs: Revisions = {};
  private readonly lastGood: Revisions = {};

  constructor(private readonly dice: Dice) {}

  opening(): Revisions {
    return this.tell((fresh) => Object.fromEntries([...RESIDENTS, GUESTS[0]].map((id) => [id, fresh])));
  }

  /** It always changes a cheap job, so that there is a register call to aim at. */
  next(): Revisions {
    const { dice } = this;
    return this.tell((fresh) => {
      const jobs = { ...this.jobs, [dice.pick(CHEAP)]: fresh };
      for (const id of this.unwell()) if (dice.chance(60)) jobs[id] = this.repair(id, fresh);
      if (dice.chance(25)) {
        const guest = dice.pick(GUESTS);
        if (guest in jobs) delete jobs[guest];
        else jobs[guest] = fresh;
      }
      if (dice.chance(90)) {
        const id = dice.pick([...SERVICES, 'reverting', MIGRATION, MIGRATION]);
        jobs[id] = fresh + (dice.chance(55) ? '' : dice.chance(85) ? '-bad' : '-broken');
        if (id === MIGRATION && dice.chance(60)) jobs[DEPENDANT] = fresh;
      }
      return jobs;
    });
  }

  /**
   * A commit that must turn green. It leaves sound jobs alone, so that one that is stuck shows. The migration is new,
   * since one that Nomad collected before anybody saw its result is rightly held.
   */
  ending(): Revisions {
    return this.tell((fresh) => {
      const repairs = this.unwell().map((id) => [id, this.repair(id, fresh)]);
      return { ...this.jobs, ...Object.fromEntries(repairs), [MIGRATION]: fresh };
    });
  }

  private unwell(): string[] {
    return Object.keys(this.jobs).filter((id) => !isGood(this.jobs[id]));
  }

  /** By a revert or by a fix. Nobody reverts to an old migration. */
  private repair(id: string, fresh: string): string {
    return id !== MIGRATION && this.dice.chance(50) ? this.lastGood[id] : fresh;
  }

  private tell(change: (fresh: string) => Revisions): Revisions {
    this.jobs = change(String(++this.count));
    for (const [id, revision] of Object.entries(this.jobs)) if (isGood(revision)) this.lastGood[id] = revision;
    return this.jobs;
  }
}
