import test from 'ava';
import { parseRemote } from '../../src/source/remote.ts';

test('every spelling of a repository has one origin', (t) => {
  for (const address of [
    'https://github.com/Team/Jobs',
    'HTTPS://user:pass@GitHub.com:443/team/jobs.git/',
    'git@github.com:team/jobs.git',
    'github.com:/team/jobs',
    'ssh://git@github.com:22/team/jobs.git',
    'ssh://git@ssh.github.com:443/team/jobs.git',
    'git://github.com/team/jobs.git\n',
  ]) {
    t.is(parseRemote(address, '/')?.origin, 'github.com/team/jobs', address);
  }
  for (const address of ['/srv/my jobs.git', 'file:///srv/my%20jobs', '../my jobs/.git']) {
    t.is(parseRemote(address, '/srv/other')?.origin, 'file:/srv/my jobs', address);
  }
});

test('credentials are taken out of the URL', (t) => {
  t.like(parseRemote('https://me%40x:p%2Fw@git.test/a/b', '/'), {
    url: 'https://git.test/a/b',
    username: 'me@x',
    password: 'p/w',
  });
  t.like(parseRemote('https://token@git.test/a/b', '/'), { url: 'https://git.test/a/b', username: 'token' });
  t.like(parseRemote('ssh://git:pw@git.test/a/b', '/'), { url: 'ssh://git@git.test/a/b' });
});

test('options, remote helpers and URLs whose password cannot be told apart are refused', (t) => {
  for (const address of [
    '',
    '--upload-pack=x',
    'ext::sh -c x',
    'fd::3',
    'ssh://-oProxyCommand=x/a',
    'git@-oProxyCommand=x:a',
    'ftp://git.test/a',
    'https://git.test/a\nb',
    'https://me:pass/word@git.test/a',
    'https://me:123/word@git.test/a',
    'https://me:443/word@git.test/a',
    'https://me:123#word@git.test/a',
    'me:password@git.test:a/b',
  ]) {
    t.is(parseRemote(address, '/'), undefined, address);
  }
});
