import test from 'ava';
import { basename, join } from 'node:path';
import { FileError } from '../../src/model/errors.ts';
import { MAX_FILE_BYTES } from '../../src/source/confine.ts';
import { openFolder } from '../../src/source/folder.ts';
import { tempDir, writeFiles } from '../support/index.ts';
import { cloneOf, repoWith, text } from './support.ts';

const OPENERS = { checkout: (_t, dir) => openFolder(dir), clone: (t, dir) => cloneOf(t, dir).fetch() };

for (const [kind, open] of Object.entries(OPENERS)) {
  test(`a ${kind} follows links inside the repository, and none that leave it`, async (t) => {
    const outside = tempDir(t);
    writeFiles(outside, { secret: 'outside' });
    const links = {
      file: 'a/b/c',
      folder: 'a/b',
      'a/chain': '../file',
      dangling: 'nothing',
      absolute: join(outside, 'secret'),
      away: `../${basename(outside)}`,
      git: '.git/config',
      loop: 'loop',
    };
    const repo = await repoWith(t, { 'a/b/c': 'c', 'a/d': 'd', empty: '' }, links);
    const snapshot = await open(t, repo.dir);

    const readable = { file: 'c', 'folder/c': 'c', 'a/chain': 'c', './a//b/../d': 'd', 'folder/../d': 'd', empty: '' };
    for (const [path, content] of Object.entries(readable)) t.is(await text(snapshot, path), content, path);
    for (const path of ['dangling', 'folder', 'a', '', 'a/d/e', 'a\0b', 'x'.repeat(5000)]) {
      t.deepEqual([await snapshot.read(path), snapshot.stamp(path)], [undefined, undefined], path);
    }
    const refused = [
      'absolute',
      'away/secret',
      'away/nothing',
      '../x',
      join(outside, 'secret'),
      'git',
      '.git/config',
      'a/../.GIT/HEAD',
      'loop',
    ];
    for (const path of refused) {
      await t.throwsAsync(snapshot.read(path), { instanceOf: FileError, message: / leads / }, path);
      t.truthy(snapshot.stamp(path), path);
    }
  });

  test(`a ${kind} refuses a file past the size limit, and reads the others`, async (t) => {
    const binary = Buffer.from([0, 255, 10, 13, 10]);
    const repo = await repoWith(t, {
      binary,
      huge: Buffer.alloc(MAX_FILE_BYTES + 1),
      large: Buffer.alloc(MAX_FILE_BYTES, 1),
      z: 'z',
    });
    const snapshot = await open(t, repo.dir);
    const [small, huge, large, last] = ['binary', 'huge', 'large', 'z'].map(snapshot.read);
    await t.throwsAsync(huge, { instanceOf: FileError, message: 'huge: the file is larger than the limit of 16 MiB' });
    t.deepEqual([await small, await last], [binary, Buffer.from('z')]);
    t.true(Buffer.alloc(MAX_FILE_BYTES, 1).equals(await large));
  });
}
