import test from 'ava';
import { concerns } from '../../src/model/push.ts';

test('a push concerns the sources on its branch, and first those of its repository', (t) => {
  const push = { branches: ['main'], repository: 'Acme/jobs' };
  const cases: [url: string, branch: string | undefined, answer: string][] = [
    ['https://git.example.com/acme/jobs.git', 'main', 'yes'],
    ['git@git.example.com:acme/jobs', 'main', 'yes'],
    ['https://git.example.com/acme/jobs/', undefined, 'yes'],
    ['https://git.example.com/notacme/jobs', 'main', 'maybe'],
    ['https://git.example.com/acme/jobs', 'staging', 'no'],
  ];
  for (const [url, branch, answer] of cases) t.is(concerns(push, { url, branch }), answer, url);
  t.is(concerns({ branches: ['main'] }, { url: cases[0][0], branch: 'main' }), 'maybe');
  t.is(concerns({ branches: ['next', 'HEAD'] }, { url: cases[0][0], branch: 'main' }), 'maybe');
});
