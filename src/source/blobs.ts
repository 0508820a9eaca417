import { spawn, type ChildProcessByStdio } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { UnavailableError } from '../model/errors.js';
import { MAX_FILE_BYTES, tooLarge } from './confine.js';
import { gitEnvironment, LOCAL_TIMEOUT, type GitOptions } from './git.js';

const IDLE = 200;
const NEWLINE = 10;

interface Request {
  /** A blob's id, or `COMMIT:PATH`. */
  readonly id: string;
  /** For errors. */
  readonly file: string;
  resolve(bytes: Uint8Array): void;
  reject(error: Error): void;
}

/**
 * Reads blobs through one `git cat-file --batch`, which runs only while there are reads to serve.
 * simple-git cannot keep a process's input open, and a process for each read would cost a hundred times as much.
 */
export class BlobReader {
  #git: ChildProcessByStdio<Writable, Readable, null> | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** Git answers in the order asked; those before `#next` have their answer. */
  #requests: Request[] = [];
  #next = 0;
  #header = '';
  /** The answer being received, with the newline that ends it. */
  #body: Buffer | undefined;
  #filled = 0;

  constructor(
    private readonly repository: GitOptions,
    /** Called when the repository fails to give a blob that it should have. */
    private readonly onDamage: () => void,
  ) {}

  read(id: string, file: string): Promise<Uint8Array> {
    return new Promise((resolve, reject) => this.#ask({ id, file, resolve, reject }));
  }

  /** Empty if that commit has no such file, or the repository no such commit. */
  async readAt(sha: string, file: string): Promise<Uint8Array> {
    return /[\r\n\0]|^\.\.?\//.test(file) ? new Uint8Array() : this.read(`${sha}:${file}`, file);
  }

  /** Ends the process. Reads that are under way, and later ones, get a new one. */
  restart(): void {
    for (const request of this.#stop()) this.#ask(request);
  }

  #ask(request: Request): void {
    const { stdin } = (this.#git ??= this.#start());
    if (this.#requests.push(request) === 1) this.#watch();
    if (!stdin.writableCorked) {
      stdin.cork();
      process.nextTick(() => stdin.uncork());
    }
    stdin.write(`${request.id}\n`);
  }

  #start(): ChildProcessByStdio<Writable, Readable, null> {
    const { cwd } = this.repository;
    const git = spawn('git', ['cat-file', '--batch'], {
      cwd,
      env: gitEnvironment(this.repository),
      stdio: ['pipe', 'pipe', 'ignore'],
      windowsHide: true,
    });
    const ended = (): void => {
      if (git === this.#git) this.#fail();
    };
    git.on('error', ended).on('close', ended);
    git.stdin.on('error', ended);
    git.stdout.on('data', (chunk: Buffer) => {
      for (let at = 0; at < chunk.length && git === this.#git;) at += this.#take(chunk.subarray(at));
      if (git === this.#git) this.#watch();
    });
    return git;
  }

  /** Takes the start of `chunk` as a header or a body, and returns how much of it that was. */
  #take(chunk: Buffer): number {
    if (this.#body) {
      const length = chunk.copy(this.#body, this.#filled);
      this.#filled += length;
      if (this.#filled === this.#body.length) {
        this.#requests[this.#next++]?.resolve(this.#body.subarray(0, -1));
        this.#body = undefined;
      }
      return length;
    }
    const length = chunk.indexOf(NEWLINE) + 1 || chunk.length;
    this.#header += chunk.toString('latin1', 0, length);
    if (this.#header.endsWith('\n')) this.#begin(Number(/^[\da-f]+ \w+ (\d+)\n/.exec(this.#header)?.[1]));
    return length;
  }

  #begin(size: number): void {
    const request = this.#requests[this.#next];
    if (!request || (Number.isNaN(size) && !request.id.includes(':'))) return this.#fail();
    [this.#header, this.#filled] = ['', 0];
    if (Number.isNaN(size)) return this.#requests[this.#next++]?.resolve(new Uint8Array());
    if (size <= MAX_FILE_BYTES) {
      this.#body = Buffer.allocUnsafeSlow(size + 1);
      return;
    }
    // Starting again is quicker than receiving it only to throw it away.
    request.reject(tooLarge(request.file));
    this.#next++;
    this.restart();
  }

  /** Sets the one timer: a deadline while there are reads, and otherwise the end of an idle process. */
  #watch(): void {
    clearTimeout(this.#timer);
    if (this.#next === this.#requests.length) [this.#requests, this.#next] = [[], 0];
    const busy = this.#requests.length > 0;
    this.#timer = setTimeout(() => this.#fail(), busy ? LOCAL_TIMEOUT : IDLE);
  }

  #fail(): void {
    const unanswered = this.#stop();
    if (unanswered.length > 0) this.onDamage();
    for (const { file, reject } of unanswered) {
      reject(new UnavailableError(`Cannot read ${file} from Drover's clone`, 'The next fetch will clone it again.'));
    }
  }

  /** Returns the reads that have no answer yet. */
  #stop(): Request[] {
    const unanswered = this.#requests.slice(this.#next);
    clearTimeout(this.#timer);
    this.#git?.stdin.destroy();
    this.#git?.stdout.destroy();
    this.#git?.kill();
    [this.#git, this.#requests, this.#next, this.#header, this.#body] = [undefined, [], 0, '', undefined];
    return unanswered;
  }
}
