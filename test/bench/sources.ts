// One operator with many sources: the same jobs, dealt out to as many repositories.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Repo, startProxy, tempDir } from '../support/index.ts';
import { type Fleet, type FleetJob, released, shareOf } from './fleet.ts';
import { type Scope, timed } from './measure.ts';
import { Replica } from './replica.ts';
import { emptyNomad, type Stage } from './stage.ts';
import { Witness } from './witness.ts';

export const SOURCES = 50;
const PUSHES = 5;
/** Lets the fetches and passes that one webhook caused end before the next. */
const PAUSE = 6000;

async function dealOut(dir: string, fleet: Fleet): Promise<{ repo: Repo; jobs: FleetJob[] }[]> {
  const sources = [];
  for (let n = 0; n < SOURCES; n++) {
    const { files, jobs } = shareOf(fleet, n, SOURCES);
    const repo = await Repo.init(join(dir, `source-${n}`));
    await repo.commit(files);
    sources.push({ repo, jobs });
  }
  return sources;
}

export async function measureSources(scope: Scope, stage: Stage): Promise<void> {
  const [dir, nomad] = [tempDir(scope), await emptyNomad(scope)];
  const sources = await dealOut(dir, stage.fleet);
  const settings = join(dir, 'operator.toml');
  const tables = sources.map(({ repo }, n) => `[[sources]]\nname = "source-${n}"\nrepo = "file://${repo.dir}"\n`);
  writeFileSync(settings, tables.join('\n'));
  const start = async (NOMAD_ADDR: string) => {
    const replica = await Replica.start(scope, { NOMAD_ADDR, DROVER_CONFIG: settings, DROVER_INTERVAL: '1h' });
    await replica.settled(stage.size);
    return replica;
  };
  const [deploying, first] = await timed(() => start(nomad.address));
  assert.equal((await nomad.api.jobs()).length, stage.size);
  stage.note('sources first', deploying);
  await first.stop();

  const proxy = await startProxy(scope, nomad.address);
  const [starting, operator] = await timed(() => start(proxy.url));
  stage.note('sources start', starting);
  for (let push = 0; push < PUSHES; push++) {
    const { repo, jobs } = sources[(push * 12) % SOURCES];
    const witness = await Witness.open(scope, nomad.address, jobs[0].id);
    await sleep(PAUSE);
    await repo.commit(released(stage.fleet, jobs[0], 'second'));
    proxy.reset();
    const pushed = await operator.pushed(basename(repo.dir));
    const registered = await witness.registered(1);
    assert.ok(registered > pushed, 'something other than the webhook made it fetch');
    stage.note('sources webhook', registered - pushed);
  }
  await sleep(PAUSE);
  stage.note(
    'sources requests',
    proxy.count(({ path }) => !path.includes('/drover/leases/')),
  );
  stage.note('sources memory', (await operator.memory()).peak);
}
