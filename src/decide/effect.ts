/** What applying a job would do to its allocations. */
import type { Job } from '../model/job.js';
import type { Plan } from '../model/live.js';
import type { Effect } from '../model/report.js';
import { plural } from '../model/text.js';
import { placesNothing } from './placement.js';

export function effectOf(plan: Plan, job: Job): Effect {
  const effect = { create: 0, restart: 0, inPlace: 0, canary: 0, stop: 0 };
  for (const group of placesNothing(job) ? [] : Object.values(plan.Annotations?.DesiredTGUpdates ?? {})) {
    effect.create += group.Place;
    effect.restart += group.DestructiveUpdate;
    effect.inPlace += group.InPlaceUpdate;
    effect.canary += group.Canary;
    effect.stop += group.Stop;
  }
  return effect;
}

export function describeEffect({ create, restart, inPlace, canary, stop }: Effect): string[] {
  return [
    canary > 0 && `starts ${canary} ${canary === 1 ? 'canary' : 'canaries'}`,
    restart > 0 && `restarts ${plural(restart, 'allocation')}`,
    inPlace > 0 && `updates ${plural(inPlace, 'allocation')} in place`,
    create > 0 && `starts ${plural(create, 'allocation')}`,
    stop > 0 && `stops ${plural(stop, 'allocation')}`,
  ].filter((part) => part !== false);
}
