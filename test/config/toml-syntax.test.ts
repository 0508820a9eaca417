import test from 'ava';
import { parseToml } from '../../src/config/toml.ts';

test('a key is only a key, whatever JavaScript calls by that name', (t) => {
  const expected = { constructor: { prototype: { prune: true } } };
  for (const toml of [
    'constructor.prototype.prune = true',
    '[constructor]\nprototype.prune = true',
    '["\\u0063onstructor".prototype]\nprune = true',
  ]) {
    t.is(JSON.stringify(parseToml(toml, 'f')), JSON.stringify(expected));
  }
  t.is(JSON.stringify(parseToml('a = { constructor.prototype.prune = true }', 'f').a), JSON.stringify(expected));
  t.is(
    JSON.stringify(parseToml('[[__proto__.toString]]\nvalueOf.x = 1', 'f')),
    '{"__proto__":{"toString":[{"valueOf":{"x":1}}]}}',
  );
  t.false('prune' in {});
});

test('dates and very large integers become text, wherever they stand', (t) => {
  t.deepEqual(
    parseToml('a = [2024-05-01, 2024-05-02]\nb = { c = 2024-05-03}\nd = [9007199254740993, 1.5, 07:30:00]', 'f'),
    {
      a: ['2024-05-01', '2024-05-02'],
      b: { c: '2024-05-03' },
      d: ['9007199254740993', 1.5, '07:30:00.000'],
    },
  );
});

test('a syntax error has its line and column', (t) => {
  t.throws(() => parseToml('a = ?', 'f'), { message: /^f:1:5: / });
  t.throws(() => parseToml('\ufeff# é\r\na = ?', 'f'), { message: /^f:2:5: / });
});
