import test from 'ava';
import { peekOwnerName } from '../../src/config/owner-name.ts';
import { openFolder } from '../../src/source/folder.ts';
import { tempDir, writeFiles } from '../support/index.ts';
import { renderOnce, showing, summaries } from './setup.ts';

const HEREDOC = '<<-E\n    ${var.a} ${var.b}\n    ${var.c} ${var.d}\n    E';

const repository = (folder: string): Record<string, string> => ({
  'drover.toml': `[defaults]\nvar_files = ${JSON.stringify(['hcl', 'json', 'yaml', 'toml'].map((end) => `${folder}/v.${end}`))}\n`,
  [`${folder}/hcl.nomad`]: showing('hcl', HEREDOC, [...'abcd'].map((name) => `variable "${name}" {}\n`).join('')),
  [`${folder}/job.json`]: '{\n  "ID": "json",\n  "TaskGroups": []\n}\n',
  [`${folder}/levant.tpl`]: showing('levant', '<<E\n[[ .a ]]\n[[- .c ]][[ fileContents "part.txt" | trim ]]\nE'),
  [`${folder}/part.txt`]: 'one\ntwo\n',
  [`${folder}/v.hcl`]: 'a = <<E\nx\ny\nE\n',
  [`${folder}/v.json`]: '{\n"b": "é"\n}\n',
  [`${folder}/v.yaml`]: 'c: |-\n  x\n  y\n',
  [`${folder}/v.toml`]: 'd = """\nx\ny""" # note\n',
});

const crlf = (text: string) => text.replaceAll('\n', '\r\n');

const WAYS: Record<string, { save: (text: string) => string | Buffer; folder?: string; sameInputs?: false }> = {
  'a BOM': { save: (text) => `\ufeff${text}` },
  CRLF: { save: crlf },
  CR: { save: (text) => text.replaceAll('\n', '\r') },
  'UTF-16': { save: (text) => Buffer.from(`\ufeff${crlf(text)}`, 'utf16le') },
  'no final newline': { save: (text) => text.trimEnd(), sameInputs: false },
  'spaces and accents in the path': { save: (text) => text, folder: 'mes tâches (é)', sameInputs: false },
};

for (const [name, { save, folder = 'jobs', sameInputs = true }] of Object.entries(WAYS)) {
  test(`every format gives the same jobs with ${name}`, async (t) => {
    const clean = await renderOnce(t, repository('jobs'));
    const files = Object.entries(repository(folder)).map(([path, text]) => [path, save(text)]);
    const saved = await renderOnce(t, Object.fromEntries(files));
    t.deepEqual(summaries(saved), []);
    t.is((await saved.meta('hcl')).value, 'x\ny\n é\nx\ny x\ny\n');
    for (const id of ['hcl', 'json', 'levant']) {
      t.is(saved.job(id).specHash, clean.job(id).specHash);
      if (sameInputs) t.deepEqual(saved.job(id).inputs, clean.job(id).inputs);
    }
  });
}

const latin1 = (text: string) => Buffer.from(text, 'latin1');

for (const [file, text, line] of [
  ['jobs/v.yaml', 'a2: 1\nc: café\n', 2],
  ['jobs/job.json', '{\n"ID": "json",\n"Name": "café",\n"TaskGroups": []\n}\n', 3],
  ['jobs/levant.tpl', showing('levant', '"[[ .c ]] café"'), 3],
  ['jobs/part.txt', 'café\n', 1],
] as const) {
  test(`${file} in Latin-1 is refused with its line, and not deployed with letters lost`, async (t) => {
    const saved = await renderOnce(t, { ...repository('jobs'), [file]: latin1(text) });
    t.regex(summaries(saved).join('\n'), new RegExp(`${file}:${line}: this line is not UTF-8`));
    t.true(saved.problems.every(({ outcome }) => outcome === 'invalid'));
  });
}

test('a drover.toml in Latin-1 is refused', async (t) => {
  const files = { 'drover.toml': latin1('[defaults]\nvars = { a = "café" }\n') };
  await t.throwsAsync(renderOnce(t, files), { message: 'drover.toml:2: this line is not UTF-8' });
});

test('Latin-1 in a comment, and a real U+FFFD, are accepted', async (t) => {
  const saved = await renderOnce(t, {
    'a.nomad': latin1(showing('a', '"x"', '# café\n')),
    'b.nomad': showing('b', '"\ufffd"'),
  });
  t.deepEqual([(await saved.meta('a')).value, (await saved.meta('b')).value], ['x', '\ufffd']);
});

test('the owner of a broken Drover.TOML is still found', async (t) => {
  const dir = tempDir(t);
  writeFiles(dir, { 'Drover.TOML': 'name = "prod"\nprune = ?\n' });
  t.is(await peekOwnerName(await openFolder(dir)), 'prod');
});
