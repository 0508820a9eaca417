import test from 'ava';
import { declaredId, displacementOf, mayHoldJob, mistypedPaths } from '../../src/decide/removal.ts';
import { OWNER, record } from './samples.ts';

const BODY = '  group "app" {\n    task "main" {\n      driver = "docker"\n    }\n  }\n}\n';
const WEB = `job "web" {\n${BODY}`;

test('an id counts as declared only where nothing can compute or override it', (t) => {
  t.is(declaredId(WEB), 'web');
  const doubtful = [
    `job "web-[[ .env ]]" {\n${BODY}`,
    `job "web-\${var.env}" {\n${BODY}`,
    `job "web" {\n  id = var.id\n${BODY}`,
    `job web" {\n${BODY}`,
    WEB + WEB,
  ];
  for (const text of doubtful) t.is(declaredId(text), undefined, text);
});

const ARRIVALS: Record<string, [text: string, facts: object, mayBeIt: boolean]> = {
  'the same text': [WEB, {}, true],
  'the job with a slip in its first line': [`job web" {\n${BODY}`, {}, true],
  'the job, commented out': [WEB.replace(/^/gm, '# '), {}, true],
  'the job as JSON': ['{"Job": {"ID": "web", "TaskGroups": []}}', {}, true],
  'any file of the same name that declares no job': ['TODO', { sameName: true }, true],
  'a file of the same name with a slip in the id': [`job "wbe" {\n${BODY}`, { sameName: true }, true],
  'another job': [`job "api" {\n${BODY}`, {}, false],
  'an unrelated file': ['port: 8080\nname: website\n', {}, false],
  'prose that mentions the job': ['We removed job "web" today.', { isProse: true }, false],
  'the job, renamed to prose': [WEB, { isProse: true }, true],
};

for (const [name, [text, facts, expected]] of Object.entries(ARRIVALS)) {
  test(`${name} ${expected ? 'may be' : 'is not'} the job whose file went`, (t) => {
    t.is(mayHoldJob(text, { id: 'web', before: WEB, sameName: false, isProse: false, ...facts }), expected);
  });
}

test('a path that was replaced by a near one may be a slip', (t) => {
  t.deepEqual(mistypedPaths(['apps/web', 'db'], ['apps/wbe', 'db']), [{ was: 'apps/web', is: 'apps/wbe' }]);
  t.deepEqual(mistypedPaths(['apps/web', 'db'], ['db']), []);
  t.deepEqual(mistypedPaths(['apps/web', 'apps/web2'], ['apps/web2']), []);
  t.deepEqual(mistypedPaths(['apps/web'], ['services']), []);
});

test('a file that now gives another job has displaced its old one only if Git may not be the cause', (t) => {
  const owner = { ...OWNER, defaults: 'eu/default' };
  const old = record('deployed', { defaults: 'eu/default' });
  const successor = (outside: string[] = [], regions: string[] | null = null) => [
    { key: { ...old.key, namespace: 'shop' }, inputs: { hash: 'x', reads: [], outside }, settings: { regions } },
  ];
  t.is(displacementOf(old, successor(), WEB, owner), null);
  t.regex(displacementOf(old, successor(['ns']), WEB, owner), /"ns" from outside Git/);
  t.regex(displacementOf(old, successor(), WEB, { ...owner, defaults: 'eu/shop' }), /--namespace/);
  t.is(displacementOf(old, successor(['ns'], ['us']), WEB, owner), null, 'drover.toml sends it elsewhere');
  t.is(displacementOf(old, successor(['ns']), `job "api" {\n${BODY}`, owner), null, 'the file declares another job');
});
