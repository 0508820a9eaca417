/** `suspend` and `resume`. */
import type { Ledger } from '../ledger/ledger.js';
import { isFor, isInForce, type Suspension } from '../model/control.js';
import { formatTime } from '../model/duration.js';
import { DroverError } from '../model/errors.js';
import { type Happening, isUnreadable, remember } from '../model/record.js';
import { type Actor, happeningOf } from './actor.js';

/** A variable holds 64 KiB. */
const MOST_SUSPENSIONS = 100;

/** `job` is null for the whole region. */
export async function suspend(
  actor: Actor,
  region: string,
  job: Suspension['job'],
  duration: number | null,
): Promise<string> {
  const { cluster, asker } = actor;
  const at = cluster.nomad.now();
  const suspension = {
    job: job && { ...(job.kind && { kind: job.kind }), namespace: job.namespace, id: job.id },
    at,
    until: duration && at + duration,
    ...asker,
  };
  const summary = `suspended${job ? '' : ` region ${region}`}${suspension.until ? ` until ${formatTime(suspension.until)}` : ''}`;
  await changeSuspensions(
    cluster.ledger(region),
    { job, happening: happeningOf(actor, 'suspend', summary) },
    (others) => {
      if (others.length < MOST_SUSPENSIONS || !job) return [...others.filter((one) => !isFor(one, job)), suspension];
      throw new DroverError(
        `region ${region} already has ${MOST_SUSPENSIONS} suspensions`,
        'Suspend the region, or resume some jobs.',
      );
    },
  );
  return summary;
}

/** `job` is null for the region's own suspension. `all` lifts those of its jobs too, and mends a damaged list. */
export async function resume(
  actor: Actor,
  region: string,
  job: Suspension['job'],
  { all }: { all: boolean },
): Promise<string> {
  const { cluster } = actor;
  const control = await cluster.ledger(region).readControl();
  const standing = isUnreadable(control)
    ? []
    : control.suspensions.filter((one) => isInForce(one, cluster.nomad.now()));
  const lifted = standing.filter((one) => all || isFor(one, job));
  const summary = job ? 'resumed' : `resumed region ${region}`;
  if (lifted.length > 0 || isUnreadable(control)) {
    const lift = (others: readonly Suspension[]): Suspension[] => others.filter((one) => !all && !isFor(one, job));
    await changeSuspensions(
      cluster.ledger(region),
      { job, happening: happeningOf(actor, 'resume', summary), mend: all },
      lift,
    );
  }
  if (isUnreadable(control)) return `${summary}, and emptied its damaged list of suspensions`;
  const left = standing.filter((one) => !lifted.includes(one) && (!job || !one.job));
  const rest =
    left.length === 0
      ? ''
      : job
        ? `; its region still is, until "drover resume --region ${region}"`
        : `; ${left.length} of its jobs ${left.length === 1 ? 'stays' : 'stay'} suspended, until "drover resume --all"`;
  if (lifted.length > 0) return summary + (job && rest ? `; region ${region} is still suspended` : rest);
  return `${job ? 'it' : `region ${region}`} was not suspended${rest}`;
}

async function changeSuspensions(
  ledger: Ledger,
  { job, happening, mend = false }: { job: Suspension['job']; happening: Happening; mend?: boolean },
  change: (standing: readonly Suspension[]) => Suspension[],
): Promise<void> {
  const { region } = ledger.store;
  const before = await ledger.readControl();
  // Writing over a damaged list would lift suspensions that nobody can see any more.
  if (isUnreadable(before) && !mend) throw new DroverError(before.unreadable);
  await ledger.updateControl((control) => ({
    ...control,
    suspensions: change(control.suspensions.filter((one) => isInForce(one, happening.at))),
    history: job ? control.history : remember(control.history, happening),
    pokedAt: happening.at,
  }));
  if (!job || isUnreadable((await ledger.readAnyRecord({ region, ...job })).value)) return;
  await ledger.remember({ region, ...job }, happening);
}
