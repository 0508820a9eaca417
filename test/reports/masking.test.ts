import test from 'ava';
import fc from 'fast-check';
import { changeAt } from '../../src/decide/changes-words.ts';
import { describeChanges } from '../../src/decide/changes.ts';
import { maskChanges } from '../../src/decide/mask.ts';
import { MASK } from '../../src/model/secrets.ts';

const PLAIN = { secrets: [], isInGit: (value) => value === 'in git', hadSecrets: false, showSecrets: false };
const SECRETS = { secrets: ['hunter2', '42'] };

const change = (words: string, old: string | null, next: string | null) =>
  changeAt([{ word: 'group', label: 'auth' }, ...words.split(' ').map((word) => ({ word }))], old, next);

const CASES: [string, string, (string | null)[], object, (string | null)[]][] = [
  ['an image', 'config image', ['auth:1.2', 'auth:v1.3'], {}, ['auth:1.2', 'auth:v1.3']],
  ['the live side of env', 'env MODE', ['a', 'b'], {}, [MASK, 'b']],
  ['the live side of a template', 'template data', ['a', 'b'], {}, [MASK, 'b']],
  ["a template's settings", 'template env', ['false', 'true'], {}, ['false', 'true']],
  ['a secret-looking key', 'meta DB_PASSWORD', ['a', 'in git'], {}, [MASK, MASK]],
  ['a secret-looking block', 'config auth user', [null, 'b'], {}, [null, MASK]],
  ['a value that holds a secret', 'meta a', ['in git', 'x hunter2'], SECRETS, [MASK, MASK]],
  ['a short secret', 'meta a', [null, '42'], SECRETS, [null, MASK]],
  ['what may derive from a secret', 'meta a', ['1', 'aHVudGVyMg=='], SECRETS, [MASK, MASK]],
  ['a long number beside secrets', 'meta a', [null, '4111111111111111'], SECRETS, [null, MASK]],
  ['a count beside secrets', 'count', ['1', '2'], SECRETS, ['1', '2']],
  ['a duration beside secrets', 'kill_timeout', ['5000000000', '90000000000'], SECRETS, ['5s', '1m30s']],
  ['text from Git beside secrets', 'meta a', [null, 'in git'], SECRETS, [null, 'in git']],
  ['a secret of the previous render', 'meta a', ['gone', 'b'], { hadSecrets: true }, [MASK, 'b']],
  ['a harmless old value', 'count', ['3', '4'], { hadSecrets: true }, ['3', '4']],
  ["a URL's password", 'meta a', [null, 'pg://u:pw@db/x'], {}, [null, `pg://u:${MASK}@db/x`]],
  ['a flag', 'config args[0]', ['run --token abc', '--password=x'], {}, [`run --token ${MASK}`, `--password=${MASK}`]],
  [
    'a line of a template',
    'template data',
    [null, 'a = 1\n"api_key": "x"\ntoken = {{ key "t" }}'],
    {},
    [null, `a = 1\n"api_key": ${MASK}\ntoken = {{ key "t" }}`],
  ],
  ['--show-secrets', 'env TOKEN', ['a', 'hunter2'], { ...SECRETS, showSecrets: true }, ['a', 'hunter2']],
];

for (const [what, words, [old, next], masking, expected] of CASES) {
  test(`masking: ${what}`, (t) => {
    const [masked] = maskChanges([change(words, old, next)], { ...PLAIN, ...masking });
    t.deepEqual([masked.old, masked.new], expected);
    t.deepEqual(Object.keys(masked), ['path', 'kind', 'old', 'new']);
  });
}

test('the argument after a secret-looking flag is masked', (t) => {
  const Fields = [
    { Type: 'None', Name: 'args[0]', Old: '--password', New: '--password' },
    { Type: 'Edited', Name: 'args[1]', Old: 'one', New: 'two' },
  ];
  const diff = { Type: 'Edited', Objects: [{ Type: 'Edited', Name: 'Config', Fields }] };
  t.like(maskChanges(describeChanges(diff, { ID: 'j' }, { ID: 'j' }), PLAIN), [{ old: MASK, new: MASK }]);
});

test('a secret never shows, in a value or in a path', (t) => {
  const secrets = fc.string({ unit: fc.constantFrom(...'XYZ"\\\n$é'), minLength: 4 });
  const property = fc.property(secrets, fc.string(), fc.boolean(), (secret, around, inGit) => {
    const text = `${around}${secret}${around}`;
    const raw = changeAt([{ word: 'service', label: text }, { word: text }], text, text);
    const [masked] = maskChanges([raw], { ...PLAIN, secrets: [secret], isInGit: () => inGit });
    return Object.values(masked).every((shown) => !shown.includes(secret));
  });
  t.notThrows(() => fc.assert(property, { seed: 4, numRuns: 300 }));
});
