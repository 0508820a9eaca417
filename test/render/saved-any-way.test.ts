import test from 'ava';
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
