import test from 'ava';
import { FileError } from '../../src/model/errors.ts';
import { casesIn, fixture, render } from './support.ts';

process.env.TZ = 'UTC';
const variables = JSON.parse(fixture('variables.json'));

/** Null for a template that is refused, as in the fixtures. */
async function outputOf(source) {
  try {
    return (await render(source, variables)).text;
  } catch (error) {
    if (error instanceof FileError) return null;
    throw error;
  }
}

for (const name of ['language', 'sprig']) {
  const cases = casesIn(`${name}.txt`);
  const expected = JSON.parse(fixture(`${name}.json`));
  for (const topic of new Set(cases.map((item) => item.topic))) {
    test(`${name}: ${topic}`, async (t) => {
      const differences = [];
      for (const { source } of cases.filter((item) => item.topic === topic)) {
        const [drover, go] = [await outputOf(source), expected[source]];
        if (drover !== go) differences.push({ source, drover, go });
      }
      t.deepEqual(differences, [], 'After adding a case, run `npm run regenerate:templates`');
    });
  }
}
