import {
  createWorld,
  eventually,
  filePrometheus,
  FOREVER,
  good,
  idle,
  type JobOptions,
  type World,
} from '../support/index.ts';

export const ERRORS = `[[jobs.verify]]
name = "errors"
query = 'error_ratio{alloc=~"\${allocs}"}'
max = 0.1
every = "1s"
`;

export const SMOKE = '[[jobs.verify]]\nname = "smoke"\njob = "smoke"\n';

export function settings(checks = ERRORS, more = ''): Record<string, string> {
  return { 'drover.toml': `[[jobs]]\npath = "web.nomad.hcl"\nverify_for = "1s"\n${more}\n${checks}` };
}

/** A version that is healthy for Nomad, whatever its ratio of errors. */
export async function web(version: number, ratio: number | string, options: JobOptions = {}) {
  const script = `${(await filePrometheus()).publish('error_ratio', ratio)}; ${FOREVER}`;
  return { 'web.nomad.hcl': good('web', { version, script, ...options }) };
}

/** A world in which version 1 runs, and Git then asks for checks. */
export async function verifiedWorld(t, toml = settings(), options: JobOptions = {}): Promise<World> {
  const w = await createWorld(t);
  w.env.DROVER_PROMETHEUS_URL = (await filePrometheus()).address;
  await w.deploy(await web(1, 0, options));
  await w.commit(toml);
  return w;
}

/** The VERSION of the job as Nomad has it. */
export async function liveVersion(w: World): Promise<number> {
  return Number((await w.eu.job('web')).TaskGroups[0].Tasks[0].Env.VERSION);
}

export async function hasSucceeded(w: World, version: number): Promise<void> {
  await eventually(() =>
    w.eu.deployment('web').then((one) => one.JobVersion === version && one.Status === 'successful'),
  );
}

/** A version that publishes no metric. */
export const plainWeb = (version: number, options = {}) => ({ 'web.nomad.hcl': good('web', { version, ...options }) });

export const idleWeb = (version: number) => ({ 'web.nomad.hcl': idle('web', { version }) });

export const count = async (w: World) => (await w.eu.job('web')).TaskGroups[0].Count;

export async function scale(w: World, to: number): Promise<void> {
  // Nomad refuses while a deployment is under way.
  await eventually(() => w.eu.scale('web', 'app', to));
}
