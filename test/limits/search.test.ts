import test from 'ava';
import { Allowance } from '../../src/render/allowance.ts';
import { holdsJob } from '../../src/render/formats/index.ts';
import { LIMITS } from '../../src/render/limits.ts';
import { startOfOversized } from '../../src/render/oversized.ts';
import { JobSearch, NotSearched } from '../../src/render/search.ts';

const large = (text: string) => `${text}\n#${'x'.repeat(LIMITS.largeRender)}\n`;

test('the quick look lets through every way to open a job', (t) => {
  const lines = [
    'job"a"{',
    'job a{',
    'job\t"a"\t{',
    'job /* b */ "a" {',
    'job "a" /*\n*/ {',
    'job "a\\"" {',
    'job "${"a"}" {',
  ];
  for (const line of lines) t.true(holdsJob('a.txt', `${line}\n}\n`, null), line);
  const documents = ['{"taskgroups": []}', '{"Job" : {"ID": "a"}}', '{"Job": {"ID": "a"}, "\\u0054askGroups": []}'];
  for (const text of documents) t.true(holdsJob('a.txt', text, null), text);
});

test('past the limit on scans in vain, a large file that may hold a job is refused, and no other is', (t) => {
  const search = new JobSearch(new Allowance());
  for (let count = 0; count < LIMITS.vainScans; count++) {
    t.true(search.holdsJob('job.txt', large('job "a" {}'), null));
    t.false(search.holdsJob(`${count}.txt`, large('group "a" {}'), null));
  }
  t.throws(() => search.holdsJob('job.txt', large('job "a" {}'), null), {
    instanceOf: NotSearched,
    message: /^job\.txt: it may hold a job, .* such as 0\.txt$/,
  });
  t.true(search.holdsJob('job.txt', 'job "a" {}', null));
  t.false(search.holdsJob('a.log', large('job "a" has ended'), null));
  t.false(search.holdsJob('board.json', JSON.stringify({ job: large('up{job="a"}') }), null));
});

test('a file is cut short only if its text is too large for a job', (t) => {
  const text = 'x'.repeat(3 * 2 ** 20);
  t.is(startOfOversized(Buffer.from(`\ufeff${text}`, 'utf16le')), undefined);
  t.true((startOfOversized(Buffer.from(text.repeat(2)))?.length ?? 0) > LIMITS.fileBytes);
});
