import test from 'ava';
import fc from 'fast-check';
import { changeAt } from '../../src/decide/changes-words.ts';
import { describeChanges } from '../../src/decide/changes.ts';
import { maskChanges } from '../../src/decide/mask.ts';
import { redactorFor, unprovenSettings } from '../../src/decide/redactor.ts';
import { PublicText } from '../../src/model/public-text.ts';
import { scrub } from '../../src/model/secret-shapes.ts';
import { MASK, redact } from '../../src/model/secrets.ts';
import { withheldAmong, withhold } from '../../src/model/withheld.ts';
import { valuesIn, withParts } from '../../src/model/value-parts.ts';
import { ENCODINGS } from './encodings.ts';

const GIT = String.raw`auth MODE a b blue green db 10 0 7 "run --token abc --password" "x = 1\ny = {{ key \"t\" }}" pg://u:pw@db db-[[ .a ]]:[[ .b ]]`;
const MASKING = { publicText: new PublicText([GIT]), secrets: [], flagValues: [], showsLive: true, showSecrets: false };
const SECRETS = { secrets: ['hunter2', '42', 'green'] };
const FLAG = { secrets: ['later'], flagValues: ['later'], hadOutside: true };
const PRIVATE = { privateLive: { wasFlag: (text: string) => ['1.2', '1'].includes(text) } };

const change = (words: string, old: string | null, next: string | null) =>
  changeAt([{ word: 'group', label: 'auth' }, ...words.split(' ').map((word) => ({ word }))], old, next);

const CASES: [string, string, (string | null)[], object, (string | null)[]][] = [
  ['text from Git', 'env MODE', ['blue', 'green'], {}, ['blue', 'green']],
  ['text from nowhere', 'config args[0]', ['hotfix', 'blue'], {}, [MASK, 'blue']],
  ['text that variables were put into', 'meta a', ['db-blue:10/', 'db-red'], {}, ['db-blue:10/', MASK]],
  ['words from Git in an order of their own', 'meta a', ['blue-db', 'green blue'], {}, [MASK, MASK]],
  ['part of a word in Git', 'meta a', ['gree', 'Blue'], {}, [MASK, MASK]],
  ['an address whose numbers are in Git', 'meta a', ['10.0.0.7', null], {}, [MASK, null]],
  ['signs alone', 'meta a', ['!#%^&*', null], {}, [MASK, null]],
  ['numbers', 'env MODE', ['1.2', '4111111111111111'], {}, ['1.2', MASK]],
  ['a duration', 'kill_timeout', ['5000000000', '90000000000'], SECRETS, ['5s', '1m30s']],
  ['a count that a variable gave', 'count', ['1', '42'], SECRETS, ['1', '42']],
  ['a short secret', 'meta a', [null, '42'], SECRETS, [null, MASK]],
  ['a secret that is a word in Git too', 'meta a', [null, 'db green'], SECRETS, [null, MASK]],
  ['an image', 'config image', ['r.io/app:1.2', 'u:p@r.io/app'], {}, ['r.io/app:1.2', MASK]],
  ['an image with a secret', 'config image', [null, 'app:HUNTER2'], SECRETS, [null, MASK]],
  ['a number that may be cut from a secret', 'env MODE', ['10', '771234'], SECRETS, ['10', MASK]],
  [
    'a rule that may be cut from a secret',
    'constraint',
    ['db = blue', 'db = hunt'],
    SECRETS,
    ['db = blue', `db = ${MASK}`],
  ],
  ['a PIN set by hand', 'config args[1]', ['771234', '8080'], {}, [MASK, '8080']],
  ['a flag in a rule', 'constraint', ['db = earlier', 'db = later'], FLAG, [`db = ${MASK}`, `db = ${MASK}`]],
  ['a flag in an image', 'config image', ['app:earlier', 'app:later'], FLAG, ['app:earlier', 'app:later']],
  [
    'a text of too many lines',
    'template data',
    ['a\n', '\n'.repeat(30_000)],
    {},
    ['(1 line, not shown)', '(30000 lines, not shown)'],
  ],
  ['a duration that may be cut from a secret', 'kill_timeout', [null, '771234000000000'], SECRETS, [null, MASK]],
  ["a word that is none of Nomad's", 'mode', ['bridge', 'hunt'], SECRETS, ['bridge', MASK]],
  ['a rotated number', 'env MODE', ['482913', '42'], SECRETS, [MASK, MASK]],
  ['a rotated rule', 'constraint', ['db = red', 'db = hunter2'], SECRETS, [`db = ${MASK}`, `db = ${MASK}`]],
  ['a live number that was given', 'env MODE', ['482913', '0'], PRIVATE, [MASK, '0']],
  ['a live number from Git', 'env MODE', ['10', '11'], PRIVATE, ['10', '11']],
  ['a live port that was given', 'static', ['4821', '80'], PRIVATE, [MASK, '80']],
  ['a live count and given values', 'count', ['3', '4'], PRIVATE, ['3', '4']],
  ["one of Nomad's defaults and given values", 'node_pool', ['default', 'blue'], PRIVATE, ['default', 'blue']],
  ['a live registry that was given', 'config image', ['red/a/pink/db:v1.2', null], PRIVATE, [`${MASK}/db:v1.2`, null]],
  ['a live tag that only starts as a --var did', 'config image', ['db:1.2-xy', null], PRIVATE, [`db:${MASK}`, null]],
  [
    'an image with a --var',
    'config image',
    [null, 'app:f00d'],
    { secrets: ['f00d'], flagValues: ['f00d'] },
    [null, 'app:f00d'],
  ],
  ['a driver', 'driver', ['exec', 'docker'], {}, ['exec', 'docker']],
  ['a key that is only called driver', 'meta driver', ['exec', null], {}, [MASK, null]],
  ["one of Nomad's defaults", 'restart mode', ['delay', 'fail'], {}, ['delay', 'fail']],
  ['a secret-looking key', 'meta DB_PASSWORD', ['1234', 'blue'], {}, [MASK, MASK]],
  ["a URL's password in Git", 'meta a', [null, 'pg://u:pw@db'], {}, [null, `pg://u:${MASK}@db`]],
  ['a flag in Git', 'config args[0]', ['run --token abc', null], {}, [`run --token ${MASK}`, null]],
  [
    'a template, line by line',
    'template data',
    ['x = 1\nold\nsame', 'y = {{ key "t" }}\nhunter2\nsame'],
    SECRETS,
    [`x = 1\n(masked, old)\n${MASK}`, `y = {{ key "t" }}\n(masked, new)\n${MASK}`],
  ],
  ['a number under a key from nowhere', 'env PIN', ['333444', null], {}, [MASK, null]],
  [
    'lines in Git that look secret',
    'template data',
    ['AUTH_URL=a\npg://u:a@db\ntoken=a', 'AUTH_URL=b\npg://u:b@db\ntoken=a'],
    { publicText: new PublicText(['AUTH_URL=a\npg://u:a@db\ntoken=a\nAUTH_URL=b\npg://u:b@db']) },
    ['old', 'new'].map((side) => `AUTH_URL=(masked, ${side})\npg://u:(masked, ${side})@db\ntoken=${MASK}`),
  ],
  ["another source's job", 'count', ['3', '4'], { showsLive: false }, [MASK, '4']],
  [
    '--show-secrets',
    'env TOKEN',
    ['c', 'hunter2'],
    { ...SECRETS, showsLive: false, showSecrets: true },
    ['c', 'hunter2'],
  ],
];

for (const [what, words, [old, next], masking, expected] of CASES) {
  test(`a diff of ${what}`, (t) => {
    const [masked] = maskChanges([change(words, old, next)], { ...MASKING, ...masking });
    t.deepEqual([masked.old, masked.new], expected);
    t.deepEqual(Object.keys(masked), ['path', 'kind', 'old', 'new']);
  });
}

for (const text of [
  'password: |\n  VALUE\nport: 1',
  'db:\n  api_token:\n    VALUE\n  port: 1',
  'tokens = [\n  "VALUE",\n]\nport: 1',
  'secret = """\nVALUE\n"""\nport: 1',
  '- name: DB_PASSWORD\n  value: VALUE\n- port: 1',
  '-----BEGIN PRIVATE KEY-----\nVALUE\n-----END PRIVATE KEY-----\nport: 1',
  'auth:\n  port: 1\n  password: VALUE',
]) {
  test(`a committed secret that changes in ${JSON.stringify(text)} is masked, and shows as changed`, (t) => {
    const [old, next] = ['Old1', 'New2'].map((value, at) =>
      text.replace('VALUE', value).replace('port: 1', `port: ${at}`),
    );
    const publicText = new PublicText([old, next]);
    const [masked] = maskChanges([change('template data', old, next)], { ...MASKING, publicText });
    t.notRegex(`${masked.old}${masked.new}`, /Old1|New2/);
    t.regex(masked.new!, /\(masked, new\)/);
    t.regex(masked.new!, /port: 1/);
  });
}

for (const [text, expected] of [
  ['a\n-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nlQdG\n-----END PGP PRIVATE KEY BLOCK-----\nb', `a\n${MASK}\nb`],
  ['Authorization: Bearer abc.def', `Authorization: Bearer ${MASK}`],
  ['<password>abc</password>', `<password>${MASK}</password>`],
  ['port 1\nrequirepass abc', `port 1\nrequirepass ${MASK}`],
  ['requirepass {{ .db }}', 'requirepass {{ .db }}'],
]) {
  test(`what looks secret in ${JSON.stringify(text)} is masked`, (t) => t.is(scrub(text), expected));
}

test('labels and keys are masked as values are', (t) => {
  const paths = [
    [{ word: 'artifact', label: 'https://db/a?sig=abc123' }, { word: 'headers' }, { word: 'Other' }],
    [{ word: 'task', label: 'db' }, { word: 'env' }, { word: 'MODE' }],
    [{ word: 'config' }, { word: 'args[2]' }],
  ];
  const changes = maskChanges(
    paths.map((path) => changeAt(path, null, null)),
    MASKING,
  );
  t.deepEqual(
    changes.map(({ path }) => path),
    [`artifact "${MASK}" > headers > ${MASK}`, 'task "db" > env > MODE', 'config > args[2]'],
  );
});

test('the argument after a secret-looking flag is masked', (t) => {
  const Fields = [
    { Type: 'None', Name: 'args[0]', Old: '--password', New: '--password' },
    { Type: 'Edited', Name: 'args[1]', Old: 'blue', New: 'green' },
  ];
  const diff = { Type: 'Edited', Objects: [{ Type: 'Edited', Name: 'Config', Fields }] };
  t.like(maskChanges(describeChanges(diff, { ID: 'j' }, { ID: 'j' }), MASKING), [{ old: MASK, new: MASK }]);
});

test('a secret is found in each usual encoding, and the text around it stays', (t) => {
  const secrets = fc.string({ unit: fc.constantFrom(...'XYZxyz019"/+=& é'), minLength: 12 }).map((one) => `Q${one}Q`);
  const property = fc.property(secrets, fc.constantFrom(...Object.values(ENCODINGS)), (secret, encode) => {
    const [before, after] = redact(`%2F < ${encode(secret)} > \\n`, [secret]).split(MASK);
    return before === '%2F < ' && after === ' > \\n';
  });
  t.notThrows(() => fc.assert(property, { seed: 4, numRuns: 500 }));
  for (const user of ['u', 'me', 'you']) {
    t.regex(redact(btoa(`${user}:correct-horse`), ['correct-horse']), /^.{2,6}\(masked\).{0,4}$/);
  }
});

const JOB = {
  ID: 'ops',
  TaskGroups: [{ Name: 'g', Tasks: [{ Name: 'drover', Env: { AUTH_METHOD: 'drover', TOKEN: 'abcd' } }] }],
};

test('a decoder does not give away a sign of a value from outside Git', (t) => {
  t.is(redactorFor(['Zq81kT'], null)("invalid byte: U+005A 'Z'") as string, `invalid byte: ${MASK}`);
});

for (const [said, shown] of [
  ['get "http://h/a.tgz?sig=a%2Fb&x=1": 404', `get "http://h/a.tgz?${MASK}": 404`],
  ['fetch h/repo?sshkey=LS0t: refused', `fetch h/repo?${MASK}: refused`],
  ['get "http://ci:123/pw@h/a": refused', `get "http://ci:${MASK}@h/a": refused`],
  ['clone https://t0k3n@h/repo', `clone https://${MASK}@h/repo`],
  ['Did you mean "eu"? Check it.', 'Did you mean "eu"? Check it.'],
  ['task "drover": bad abcd', `task "drover": bad ${MASK}`],
]) {
  test(`Nomad says: ${said}`, (t) => {
    const clear = redactorFor([], JOB);
    t.deepEqual([clear(said), clear(clear(said))], [shown, shown]);
  });
}

test('what was put into a live job by hand is known by not being in Git', (t) => {
  const live = {
    ID: 'j',
    TaskGroups: [{ Name: 'db', Tasks: [{ Name: 'a', Driver: 'exec', Config: { b: ['blue', 'hotfix'] } }] }],
  };
  t.deepEqual(unprovenSettings(live, MASKING.publicText.with(['exec'])), ['hotfix']);
});

test('the values of an ignored file are found in any format', (t) => {
  const lines = ['a: one 1', 'export B=two/2=', '"c": "th\\"ree",', "  - 'four'", 'e: {f: five5555}', 'g: true'];
  const values = valuesIn(lines.join('\n'));
  t.deepEqual(
    ['one 1', 'two/2=', 'th"ree', 'four', 'five5555', 'true', 'a'].filter((value) => !values.includes(value)),
    ['true', 'a'],
  );
});

test('a withheld id is replaced wherever a report names it, and nowhere else', (t) => {
  const jobs = [
    { id: 'failed', outcome: 'failed' },
    { id: 'b', summary: 'after eu/failed, unfailed' },
  ];
  t.deepEqual(withhold(jobs, new Map([['failed', 'X']])), [
    { id: 'X', outcome: 'failed' },
    { id: 'b', summary: 'after eu/X, unfailed' },
  ]);
});

test('the fields of a value are secrets too', (t) => {
  const json = JSON.stringify({ user: 'bob', in: [{ k: 'sesame', more: JSON.stringify({ pin: 4821 }) }] });
  for (const [value, parts] of [
    [json, ['sesame', '4821']],
    [btoa(json), ['sesame', '4821']],
    ['user: bob\nk: sesame\n', ['sesame']],
    ['postgres://bob:open-sesame@db/app', ['open-sesame']],
    ['mysql://bob:Pa(ren)Vo@le*77@db/app', ['Pa(ren)Vo@le*77']],
    ['UID=app;PWD={Xk3p9Q};', ['Xk3p9Q']],
    ['<password><![CDATA[pmeW4R]]></password>', ['pmeW4R']],
    ['machine api login app password PNFIQd', ['PNFIQd']],
    ['<property name="db.password" value="0ZoIDS"/>', ['0ZoIDS']],
    [Array.from({ length: 300 }, (_, n) => `k${n}: pw${n}x`).join('\n'), ['pw0x', 'pw299x']],
    ['redis://:r3dPw@cache:6379/0', ['r3dPw']],
    ['root:My5ql@tcp(db:3306)/app', ['My5ql']],
    ['Server=db;User Id=sa;Pwd=Ms5ql;', ['Ms5ql']],
    ['https://hooks.example.com/postgres/T01/Wh00kPathIbis', ['Wh00kPathIbis']],
    ['<db>\n<password type="x">open sesame</password><k>Xm1Raven</k>\n</db>', ['open sesame', 'Xm1Raven']],
  ] as const) {
    const said = `postgres user ${parts.join(' ')}`;
    t.is(redact(said, withParts(value)), `postgres user ${parts.map(() => MASK).join(' ')}`);
  }
});

test('a long value is found in base64 and hex that have been wrapped', (t) => {
  const value = Array.from({ length: 30 }, (_, n) => `k${n}x`).join('');
  for (const [encoding, width] of [
    ['base64', 76],
    ['base64', 64],
    ['hex', 60],
  ] as const) {
    const lines = Buffer.from(`${value}\n`)
      .toString(encoding)
      .match(new RegExp(`.{1,${width}}`, 'g'))!;
    for (const line of lines) t.regex(redact(line, [value]), /^\(masked\).{0,4}$/);
  }
});

test('a large file is public to its last line, and crowds out no other', (t) => {
  const large = Array.from({ length: 100_000 }, (_, n) => `10.0.${n} host${n}.example`).join('\n');
  const text = new PublicText([large, 'a = "db-${var.b}"', 'blue']);
  t.deepEqual(
    ['10.0.99999 host99999.example', 'db-blue', '10.0.99999 host1.example'].map((line) => text.has(line)),
    [true, true, false],
  );
});

test("a withheld namespace masks neither a public one, nor another owner's prose", (t) => {
  const job = (namespace: string, id: string, ...withheld: ('id' | 'namespace')[]) => ({
    key: { namespace, id },
    file: 'f',
    inputs: { withheld },
  });
  const own = [job('default', 'big', 'namespace'), job('shop', 'a', 'namespace'), job('mine', 'b', 'namespace')];
  const withheld = withheldAmong({
    rendering: { jobs: [job('shop', 'c')], withheld: new Map() },
    own,
    records: [...own, job('value', 'd', 'namespace')],
    known: ['default'],
  });
  t.deepEqual(withhold({ summary: 'eu/default/big, eu/shop/c, eu/mine/b, eu/value/d: no value' }, withheld), {
    summary: `eu/default/big, eu/shop/c, eu/${MASK}/b, eu/${MASK}/d: no value`,
  });
});

test('a secret is found in the plain form of how it was given', (t) => {
  t.is(redact('pass Kx7@z9/Lp', ['Kx7%40z9%2FLp']), `pass ${MASK}`);
  t.is(redact('pass zebra-orchid', [Buffer.from('zebra-orchid').toString('base64')]), `pass ${MASK}`);
});
