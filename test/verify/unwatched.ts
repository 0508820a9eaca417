// Rollouts that Drover has stopped watching.
import { createWorld, eventually, good, type JobOptions, privateNomad, type World } from '../support/index.ts';

export const RESCHEDULED = { reschedule: { unlimited: true, delay: '5s', delay_function: 'constant' } };
export const SLOW = { min_healthy_time: '6s', healthy_deadline: '1m', progress_deadline: '2m' };
export const CANARY = { ...RESCHEDULED, update: { canary: 1 } };

export const verifiedFor = (time: string) => ({
  'drover.toml': `[[jobs]]\npath = "web.nomad.hcl"\nverify_for = "${time}"\nkeep_count = ["*"]\n`,
});

/** v1 has been committed over v0, and its sync was killed while it was verified, or else once it was registered. */
export async function interrupted(t, options: JobOptions, { time = '5m', isEarly = false } = {}): Promise<World> {
  const w = await createWorld(t, { nomad: await privateNomad(t) });
  await w.deploy({ 'web.nomad.hcl': good('web', RESCHEDULED) });
  await w.commit({ 'web.nomad.hcl': good('web', { version: 2, ...options }), ...verifiedFor(time) });
  const sync = w.spawn('sync');
  await sync.until(async () =>
    isEarly ? (await w.eu.job('web')).Version === 1 : /is being verified/.test((await w.drover('status')).stdout),
  );
  await sync.kill('SIGKILL');
  return w;
}

export async function runningAt(w: World, version: number): Promise<string> {
  const all = await w.eu.allocations('web');
  return all.find((one) => one.JobVersion === version && one.ClientStatus === 'running').ID;
}

export const collect = (w: World, ...ids: string[]) =>
  eventually(async () => {
    await w.eu.put('/v1/system/gc');
    return (await w.eu.allocations('web')).every(({ ID }) => !ids.includes(ID));
  });
