// What `drover retry` leaves for `wait`, `status` and Nomad.
import test from 'ava';
import { createWorld, eventually, type World } from '../support/index.ts';
import { count, hasSucceeded, plainWeb as web, scale } from './support.ts';

async function killTask(w: World): Promise<void> {
  const [alloc] = await w.eu.running('web');
  await w.eu.post(`/v1/client/allocation/${alloc}/signal`, { Signal: 'SIGKILL' });
  await eventually(async () => (await w.eu.running('web')).length === 0);
}

test('neither wait nor status has the old success of a job that is retried', async (t) => {
  const w = await createWorld(t);
  await w.deploy(web(1));
  await w.eu.stop('web');
  await w.drover('retry web');
  t.is((await w.drover('status --json')).job('web').outcome, 'waiting');
  t.regex((await w.drover('wait --timeout 1s')).output, /no verdict/);
  const waiting = w.drover('wait');
  await w.sync();
  t.is((await waiting).code, 0);
});

test('a restart keeps a count that was set while the job was being stopped', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ ...web(1), 'drover.toml': '[defaults]\nkeep_count = ["app"]' });
  await killTask(w);
  await w.drover('retry --restart web');
  const stop = (await w.proxy()).hold(({ method }) => method === 'DELETE');
  const sync = w.sync();
  await eventually(() => stop.hits > 0);
  await scale(w, 2);
  stop.lift();
  t.is((await sync).job('web').outcome, 'deployed');
  t.is(await count(w), 2);
});

test('a recheck of aborted canaries is refused', async (t) => {
  const w = await createWorld(t);
  const update = { canary: 1 };
  await w.deploy(web(1, { update }));
  await hasSucceeded(w, 0);
  await w.commit(web(2, { update }));
  await w.sync();
  await w.drover('abort web');
  t.is((await w.sync()).job('web').outcome, 'failed');
  t.regex((await w.drover('retry web --recheck')).stderr, /there is nothing to judge/);
});
