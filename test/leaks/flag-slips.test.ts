import test from 'ava';
import { createWorld } from '../support/index.ts';
import { rpc } from '../environments/support.ts';

test('a slip in a --var does not print its value', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad': rpc('a', 'pw').replace('type = string', 'default = ""') } });
  for (const words of ['pw= Quokka8x', 'pw=two Quokka8x', 'pw:Quokka8x==', 'Quokka8x==', 'pw Quokka8x']) {
    const { code, output } = await w.drover(`plan --var ${words}`);
    t.is(code, 1, output);
    t.notRegex(output, /Quokka/);
  }
});
