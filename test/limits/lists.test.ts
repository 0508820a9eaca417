import test from 'ava';
import fc from 'fast-check';
import { parseList } from '../../src/nomad/lists.ts';

test('a list that is parsed in pieces has the items that JSON.parse gives, whatever looks like the start of one', (t) => {
  const decoy = fc.constantFrom('},{"ID":', [{ ID: 1 }, { ID: 2 }], 'x'.repeat(20_000), null);
  const items = fc.array(fc.record({ ID: fc.nat(), a: decoy, b: fc.jsonValue({ maxDepth: 2 }) }), {
    maxLength: 40,
    size: 'max',
  });
  const isSame = (list: unknown[]) => {
    const text = `${JSON.stringify(list)}\n`;
    t.deepEqual(
      parseList(text, (one) => one),
      JSON.parse(text),
    );
  };
  fc.assert(fc.property(items, isSame), { seed: 1, numRuns: 60 });
});

test('no list is an empty one, and one that is cut off is refused', (t) => {
  for (const text of ['', 'null', '[]']) t.deepEqual(parseList(text, String), []);
  t.throws(() => parseList(JSON.stringify(Array(9000).fill({ ID: 1 })).slice(0, -1), String), { name: 'SyntaxError' });
});
