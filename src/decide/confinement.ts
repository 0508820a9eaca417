/** A source that `namespaces` confines changes nothing outside them, and is told nothing of what is there. */
import type { Rendering, RenderProblem } from '../model/desired.js';
import type { JobKey } from '../model/identity.js';
import { redact } from '../model/secrets.js';
import { plural } from '../model/text.js';

/** Null for a source that may use any. */
export type Namespaces = readonly string[] | null;

interface Placed {
  readonly key: JobKey;
  readonly file: string;
}

/** A resource that belongs to the whole cluster has no namespace, and so is within none. */
export function isWithin({ namespace }: JobKey, namespaces: Namespaces): boolean {
  return namespaces === null || (namespace !== '' && namespaces.includes(namespace));
}

export function confined<One extends Placed>(
  all: readonly One[],
  namespaces: Namespaces,
): { kept: readonly One[]; problems: RenderProblem[] } {
  if (namespaces === null) return { kept: all, problems: [] };
  const problems = all
    .filter(({ key }) => !isWithin(key, namespaces))
    .map(({ key, file }): RenderProblem => {
      const where = key.namespace === '' ? 'belongs to the whole cluster' : 'is in another namespace';
      const summary = `${file}: it ${where}, and this source may use only ${namespaces.join(', ') || 'none'}. Move it, or have "namespaces" changed in the operator's settings`;
      return { ...key, file, outcome: 'invalid', summary: redact(summary, []) };
    });
  return { kept: all.filter(({ key }) => isWithin(key, namespaces)), problems };
}

export function confinedJobs(rendering: Rendering, namespaces: Namespaces): Rendering {
  const { kept: jobs, problems } = confined(rendering.jobs, namespaces);
  return problems.length === 0 ? rendering : { ...rendering, jobs, problems: [...rendering.problems, ...problems] };
}

/** A warning of what the source deployed before it was confined. */
export function leftOutside(own: readonly Placed[], namespaces: Namespaces): string[] {
  const count = namespaces === null ? 0 : own.filter(({ key }) => !isWithin(key, namespaces)).length;
  const what = `this source has ${plural(count, 'job')} outside its namespaces, which it neither heals nor prunes`;
  return count === 0 ? [] : [`${what}; "drover release" lets go of one`];
}
