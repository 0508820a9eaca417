import { FileError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import { nearest } from '../model/text.js';
import type { Draft } from './draft.js';
import type { JobFile } from './format.js';
import type { Trace } from './inputs.js';
import { regionSettings } from './world.js';

/** `elsewhere`: the job names another of its `regions` as its own, and is rendered there. */
export type Placed = { readonly key: JobKey; readonly draft: Draft } | { readonly elsewhere: string };

/** Renders a unit with the variables of the region that the job goes to. */
export async function place(trace: Trace, jobFile: JobFile): Promise<Placed> {
  const { file, settings, region: listed } = trace.unit;
  const written = ownRegion(trace, jobFile.region);
  if (written !== undefined) checkRegion(trace, written);
  if (listed !== null && written !== undefined && written !== listed) return { elsewhere: written };

  const first = listed ?? written ?? trace.world.scene.defaults.region;
  if (listed === null && written === undefined) trace.noteNow('default:region');
  if (listed !== null) checkRegion(trace, listed);
  trace.noteNow(`region:${first}`);
  let draft: Draft;
  try {
    draft = await jobFile.draft(first);
  } catch (error) {
    const roams = error instanceof FileError && listed === null && written === undefined;
    const home = roams && (await findHome(trace, jobFile, first));
    if (home) return home;
    throw error;
  }

  const region = ownRegion(trace, draft.job.Region) ?? first;
  checkRegion(trace, region);
  if (region === first) return settle(trace, draft, region);
  if (listed !== null) return { elsewhere: region };
  if (regionSettings(settings, first) || regionSettings(settings, region)) draft = await jobFile.draft(region);
  if (ownRegion(trace, draft.job.Region) !== region) throw wanders(file, region);
  return settle(trace, draft, region);
}

export function wanders(file: string, region: string): FileError {
  const problem = `the job names "${region}" as its region, but not when it has the variables of "${region}"`;
  return new FileError({ file }, problem, 'Give the variable behind its region the right value there.');
}

/** A job that names its own region may lack variables everywhere else. */
async function findHome(
  trace: Trace,
  jobFile: JobFile,
  tried: string,
): Promise<{ key: JobKey; draft: Draft } | undefined> {
  const { byRegion } = trace.unit.settings;
  const others = Object.keys(byRegion).filter((region) => region !== tried);
  trace.noteNow('region:*');
  for (const region of others) {
    const draft = await jobFile.draft(region).catch((error: unknown) => {
      if (!(error instanceof FileError)) throw error;
    });
    if (!draft || draft.job.Region !== region) continue;
    checkRegion(trace, region);
    return settle(trace, draft, region);
  }
  return undefined;
}

function ownRegion(trace: Trace, name: string | null | undefined): string | undefined {
  if (name !== 'global') return name || undefined;
  trace.noteNow('region:global');
  return trace.world.regionExists(name) ? name : undefined;
}

function checkRegion(trace: Trace, region: string): void {
  const { file, settings } = trace.unit;
  trace.noteNow(`region:${region}`);
  if (settings.regions && !settings.regions.includes(region)) {
    const problem = `the job's own region "${region}" is not among the regions that drover.toml gives it`;
    throw new FileError({ file }, problem, 'Change one of them, or take region out of the job.');
  }
  if (trace.world.regionExists(region)) return;
  const { regions } = trace.world.scene;
  const close = nearest(region, regions);
  const hint = close ? `Did you mean "${close}"?` : `Nomad has: ${regions.join(', ')}.`;
  throw new FileError({ file }, `there is no region "${region}"`, hint);
}

function settle(trace: Trace, draft: Draft, region: string): { key: JobKey; draft: Draft } {
  const chosen = draft.job.Namespace || trace.unit.settings.namespace;
  if (!chosen) trace.noteNow('default:namespace');
  const namespace = chosen || trace.world.scene.defaults.namespace;
  if (!/^[\w-]{1,128}$/.test(namespace)) {
    const hint = 'A name has letters, digits and dashes only.';
    throw new FileError({ file: trace.unit.file }, `"${namespace}" cannot be the name of a namespace`, hint);
  }
  const job = { ...draft.job, Region: region, Namespace: namespace };
  return { key: { region, namespace, id: job.ID }, draft: { ...draft, job } };
}
