import test from 'ava';
import { createWorld, idle } from '../support/index.ts';

test('a dotted --var reaches a template as a map, as with Levant', async (t) => {
  const w = await createWorld(t, {
    files: { 'web.nomad': idle('web', { inJob: 'meta { db = "[[ .db.host ]]:[[ .db.port ]]" }' }) },
  });
  const result = await w.drover('render --json --var db.host=pg --var db.port=5432');
  t.deepEqual(result.job('web').job.Meta, { db: 'pg:5432' });
});

test('a TOML variable file cannot change the objects of the process', async (t) => {
  const w = await createWorld(t, {
    files: {
      'drover.toml': '[defaults]\nvar_files = ["vars.toml"]\n',
      'vars.toml': 'constructor.prototype.Stop = true\nconstructor.prototype.protect = true\ntag = "v2"\n',
      'web.nomad': idle('web', { inJob: 'meta { tag = "[[ .tag ]] [[ .constructor.prototype.Stop ]]" }' }),
    },
  });
  t.deepEqual((await w.drover('render --json')).job('web').job.Meta, { tag: 'v2 true' });
});
