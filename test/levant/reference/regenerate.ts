// Rewrites fixtures/language.json and fixtures/sprig.json with what real Go and real Sprig make of the .txt files.
// Needs Go 1.23 or later on the PATH, and Sprig 3.2.3 in GOPATH: by default, where Debian's package
// golang-github-masterminds-sprig-dev puts it. Run it as `npm run regenerate:templates`.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { casesIn, fixture, fixturePath } from '../support.ts';

const variables = JSON.parse(fixture('variables.json'));

for (const name of ['language', 'sprig']) {
  const templates = casesIn(`${name}.txt`).map(({ source }) => source);
  const answer = execFileSync('go', ['run', '.'], {
    cwd: import.meta.dirname,
    env: { GOPATH: '/usr/share/gocode', ...process.env, GO111MODULE: 'off', TZ: 'UTC' },
    input: JSON.stringify({ variables, templates, sprig: name === 'sprig' }),
    encoding: 'utf8',
  });
  const outputs = JSON.parse(answer).map((output, index) => [templates[index], output]);
  writeFileSync(fixturePath(`${name}.json`), `${JSON.stringify(Object.fromEntries(outputs), null, 2)}\n`);
  console.log(`${name}.json: ${outputs.length} cases`);
}
