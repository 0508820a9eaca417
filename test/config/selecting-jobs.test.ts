import test from 'ava';
import { jobMatcher } from '../../src/config/select.ts';

const JOB = { region: 'eu', namespace: 'shop', id: 'web+1', file: 'jobs/front/site.nomad.hcl' };

test('a glob selects by id, by its longer names, or by file', (t) => {
  const byName = ['web+1', 'web+*', 'shop/*', 'eu/shop/web+1', 'eu/**', '{us,eu}/*/*', '*'];
  const byFile = ['site.nomad.hcl', 'front/*', './jobs/front/site.nomad.hcl', 'front/', '**/*.hcl'];
  for (const glob of [...byName, ...byFile]) t.true(jobMatcher(['other', glob])(JOB), glob);
  for (const glob of ['web', 'Web+1', 'shop', 'eu/*', 'us/*/*', 'ite.nomad.hcl', 'jobs/*', '(web|api)*', '[!w]eb*']) {
    t.false(jobMatcher([glob])(JOB), glob);
  }
});

test('what is not known of a job matches no name', (t) => {
  t.false(jobMatcher(['null', '*/null'])({ ...JOB, id: null }));
  t.true(jobMatcher(['site.*'])({ ...JOB, id: null }));
  t.true(jobMatcher(['*/shop/web*'])({ ...JOB, region: null }));
  t.false(jobMatcher(['eu/shop/web*'])({ ...JOB, region: null }));
});

test('no globs select everything, and an empty or negated one is refused', (t) => {
  t.true(jobMatcher([])(JOB));
  t.throws(() => jobMatcher(['']), { message: /must not be empty/ });
  t.throws(() => jobMatcher(['!web']), { message: /cannot be negated/ });
});
