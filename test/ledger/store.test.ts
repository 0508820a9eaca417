import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import test from 'ava';
import { nomadSettings } from '../../src/config/settings.ts';
import { Store } from '../../src/ledger/store.ts';
import { NomadClient } from '../../src/nomad/client.ts';
import { ANY, createWorld, eventually } from '../support/index.ts';

const TEXT = { format: 1, noun: 'text', repair: '', parse: String };

async function open(t) {
  const w = await createWorld(t);
  const proxy = await w.proxy();
  const nomad = new NomadClient(nomadSettings({ options: {}, flags: {}, file: {}, env: w.env } as never));
  t.teardown(() => nomad.close());
  return { proxy, nomad, store: new Store(nomad, 'eu', w.namespace) };
}

test('hundreds of reads use no more connections than may be in flight', async (t) => {
  const { store } = await open(t);
  const sockets = new Set();
  const note = ({ request, socket }) => request.path.includes('/many/') && sockets.add(socket);
  subscribe('undici:client:sendHeaders', note);
  t.teardown(() => void unsubscribe('undici:client:sendHeaders', note));
  await Promise.all(Array.from({ length: 300 }, (_, n) => store.read(`drover/many/${n}`, TEXT)));
  t.is(sockets.size, 24);
});

test('a read that set out before a delete does not bring the document back', async (t) => {
  const { proxy, store } = await open(t);
  const { index } = await store.write('drover/a', TEXT, 'one', 0);
  const slow = proxy.holdReply(/^GET \/v1\/var\//, 1);
  const reading = store.read('drover/a', TEXT);
  await eventually(() => slow.hits > 0);
  await store.read('drover/a', TEXT);
  await store.write('drover/a', TEXT, null, index);
  slow.lift();
  t.deepEqual(await reading, { index: 0, value: null });
  t.deepEqual(store.paths('drover/'), []);

  await store.update('drover/a', TEXT, () => 'two');
  await store.update('drover/a', TEXT, (text) => `${text}, three`);
  t.is((await store.read('drover/a', TEXT)).value, 'two, three');
});

test('a call that is not sent during an outage does not get the words of the one that failed', async (t) => {
  const { proxy, nomad } = await open(t);
  proxy.answer(ANY, 503, 'No cluster leader');
  const fails = (doing: string) => t.throwsAsync(nomad.json({ path: '/v1/jobs', region: 'eu', doing }));
  t.regex((await fails('read job "a"')).message, /job "a"/);
  t.regex((await fails('read job "b"')).message, /^could not read job "b".*No cluster leader/);
});
