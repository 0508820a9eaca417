import { createHash, randomBytes } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { DroverError } from '../model/errors.js';

const HEARTBEAT = 60_000;
const ABANDONED_AFTER = 10 * HEARTBEAT;
const SPARE_KEPT_FOR = 24 * 60 * HEARTBEAT;

const SLOT_NAME = /^([0-9a-f]{12})-(\d+)-[0-9a-f]{8}$/;
const RELEASED = '.released';

/**
 * A folder in the cache that this object alone uses, so that whatever is in it may be repaired or replaced at will.
 *
 * The folder's name says who holds it. One whose holder has let go or died is taken over, contents and all, by renaming
 * it, which only one contender can do. There is no lock to go stale or to wait for.
 */
export class CacheSlot {
  readonly dir: string;
  readonly #heartbeat: NodeJS.Timeout;

  /** Slots are handed on only between holders with the same `purpose`. */
  constructor(cacheDir: string, purpose: string) {
    const parent = resolve(cacheDir, 'clones', digest(purpose));
    this.dir = join(parent, `${machine()}-${process.pid}-${randomBytes(4).toString('hex')}`);
    try {
      mkdirSync(parent, { recursive: true, mode: 0o700 });
      for (const name of readdirSync(parent)) this.#consider(parent, name);
      mkdirSync(this.dir, { recursive: true });
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      throw new DroverError(`Cannot keep a clone in ${cacheDir} (${code})`, 'Name a writable folder with --cache-dir.');
    }
    this.#heartbeat = setInterval(() => touch(this.dir), HEARTBEAT).unref();
  }

  /** The other slots with its purpose. Their holders may change or rename them at any time, so they are only to be copied. */
  others(): string[] {
    const parent = dirname(this.dir);
    const names = existsSync(parent) ? readdirSync(parent).filter((name) => SLOT_NAME.test(name)) : [];
    return names.map((name) => join(parent, name)).filter((dir) => dir !== this.dir);
  }

  /** The contents stay where they are until the next holder comes. */
  release(): void {
    clearInterval(this.#heartbeat);
    try {
      writeFileSync(this.dir + RELEASED, '');
    } catch {
      // The slot counts as abandoned anyway once this process has gone.
    }
  }

  #consider(parent: string, name: string): void {
    const [, holder, pid] = SLOT_NAME.exec(name) ?? [];
    if (!holder) return;
    const dir = join(parent, name);
    const idle = Date.now() - (statSync(dir, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
    const gone = holder === machine() && !isAlive(Number(pid));
    if (!gone && idle < ABANDONED_AFTER && !existsSync(dir + RELEASED)) return;
    try {
      if (!existsSync(this.dir)) {
        touch(dir);
        renameSync(dir, this.dir);
      } else if (idle > SPARE_KEPT_FOR) rmSync(dir, { recursive: true });
      else return;
      rmSync(dir + RELEASED, { force: true });
    } catch {
      // Another process was quicker.
    }
  }
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}

/** The same for processes that can see each other's ids. Containers may share a host name and still not. */
function machine(): string {
  try {
    return digest(hostname() + readlinkSync('/proc/self/ns/pid'));
  } catch {
    return digest(hostname());
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}

function touch(dir: string): void {
  try {
    utimesSync(dir, new Date(), new Date());
  } catch {
    // The cache was emptied. The next fetch clones again.
  }
}
