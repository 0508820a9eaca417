import test from 'ava';
import { createWorld, idle } from '../support/index.ts';
import { expectRefusal } from '../sync/expect.ts';
import { project } from './support.ts';

const freeze = (cron: string, zone: string) =>
  project(`[[windows]]\nname = "night"\nkind = "freeze"\nduration = "1h"\ncron = "${cron}"\ntimezone = "${zone}"`);

const CASES: Record<string, [Record<string, string>, ...RegExp[]]> = {
  'a cycle': [
    project('', { api: 'depends_on = ["web"]', web: 'depends_on = ["api"]' }),
    /depends_on of api\.nomad makes a cycle: \S+\/api -> \S+\/web -> \S+\/api/,
  ],
  'an unknown dependency': [
    project('', { web: 'depends_on = ["apo"]' }),
    /depends_on of web\.nomad: there is no job "apo"/,
    /Did you mean "api"/,
  ],
  'a region in two stages': [project('', { web: 'stages = [["eu"], ["us", "eu"]]' }), /drover\.toml:4/, /"eu"/],
  'a bad cron line': [freeze('61 * * * *', 'UTC'), /drover\.toml:5/, /windows\[1\]/],
  'a bad time zone': [freeze('0 1 * * *', 'Mars/Olympus'), /drover\.toml:6/, /windows\[1\]/],
};

for (const [name, [settings, ...patterns]] of Object.entries(CASES)) {
  test(`${name} is refused by name before any write`, async (t) => {
    const files = { 'api.nomad': idle('api'), 'web.nomad': idle('web'), 'free.nomad': idle('free'), ...settings };
    const w = await createWorld(t, { files });
    expectRefusal(t, await w.drover('sync'), ...patterns);
    t.deepEqual(await Promise.all([w.eu.jobs(), w.eu.variables(), w.us.jobs(), w.us.variables()]), [[], [], [], []]);
  });
}
