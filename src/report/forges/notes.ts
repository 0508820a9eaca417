import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../../model/errors.js';
import { shortSha } from '../../model/identity.js';
import type { StatusState } from '../../model/outcome.js';
import type { CommitStatus } from '../../model/report.js';
import { compareText } from '../../model/text.js';
import { gitOutput } from '../../source/git.js';
import { ForgeError, type Forge, type ShownStatus } from './forge.js';
import { fitStatus } from './limits.js';

const REF = 'refs/notes/drover';
const TRIES = 20;
const LINE = /^(.*?): (success|pending|failure|error|cancelled) -(?: (.*))?$/s;

type Git = (args: string[], input?: string) => Promise<string>;

/** Statuses as Git notes in the repository at `gitDir`: a line for each context. */
export function openNotes(gitDir: string): Forge {
  let turn: Promise<unknown> = Promise.resolve();
  return {
    label: `Git notes (${REF})`,
    commentLimit: 0,
    postStatus(status, signal) {
      const written = turn.then(() => writeLine(gitIn(gitDir, signal), fitStatus(status)));
      turn = written.catch(() => undefined);
      return written;
    },
    async readStatuses(sha, signal) {
      const git = gitIn(gitDir, signal);
      const lines = (await notesTip(git, sha)) === null ? [] : (await readNote(git, sha)).split('\n');
      return lines.flatMap((line) => parseLine(line) ?? []);
    },
    upsertComment: () =>
      Promise.reject(
        new ForgeError('Git notes have no pull requests to comment on', 'refused', {
          hint: 'Name the server with --forge, or leave out --comment.',
        }),
      ),
    check: async () => void (await gitIn(gitDir)(['rev-parse', '--git-dir'])),
  };
}

function gitIn(cwd: string, signal?: AbortSignal): Git {
  return async (args, input) => {
    try {
      return (await gitOutput(args, { cwd, input, signal, timeout: 10_000 })).toString();
    } catch (error) {
      throw new ForgeError(describeError(error), 'transient', {
        hint: `Check that ${cwd} is a Git repository that this user may write to.`,
      });
    }
  };
}

/**
 * `git notes add` moves the ref without looking at where it was, so two writers lose each other's lines.
 * `git fast-import` moves it only forward, and needs no identity, editor or signing key.
 */
async function writeLine(git: Git, status: CommitStatus): Promise<void> {
  const { sha } = status;
  let tip = await notesTip(git, sha);
  for (let tries = 1; ; tries++) {
    const before = tip === null ? '' : await readNote(git, sha);
    const after = withLine(before, status);
    if (after === before) return;
    try {
      await git(['fast-import', '--quiet', '--done'], importStream(sha, tip, `${after}\n`));
      return;
    } catch (error) {
      const base = tip;
      await sleep(Math.random() * 20 * tries);
      tip = await notesTip(git, sha);
      // With the ref where it was, the cause is not another writer, unless one held the lock just then.
      if (tries === TRIES || (tip === base && tries > 2)) throw error;
    }
  }
}

async function readNote(git: Git, sha: string): Promise<string> {
  const show = ['log', '-1', '--no-show-signature', '--encoding=UTF-8', `--notes=${REF}`, '--format=%N', sha, '--'];
  return (await git(show)).trim();
}

/** Null for a line that a person added. */
function parseLine(line: string): ShownStatus | null {
  const [, context, state, description = ''] = LINE.exec(line) ?? [];
  return context === undefined ? null : { context, state: state as StatusState, description };
}

function contextOf(line: string): string {
  return parseLine(line)?.context ?? '';
}

/** Where the notes ref is, once it is certain that the commit exists. */
async function notesTip(git: Git, sha: string): Promise<string | null> {
  const found = /^[0-9a-f]{40,64}$/.test(sha)
    ? await git(['cat-file', '--batch-check=%(objecttype) %(objectname)'], `${sha}\n${REF}\n`)
    : '';
  const [commit, tip] = found.split('\n').map((line) => /^commit (\w+)/.exec(line)?.[1]);
  if (!commit) throw new ForgeError(`The repository has no commit ${shortSha(sha)} to put a note on`, 'refused');
  return tip ?? null;
}

/** Sorted by context, which puts a summary above its jobs. Lines that people added stay, at the top. */
function withLine(note: string, { context, state, description }: CommitStatus): string {
  return [
    ...note.split('\n').filter((line) => line !== '' && contextOf(line) !== context),
    `${context}: ${state} - ${description}`.trimEnd(),
  ]
    .sort((a, b) => compareText(contextOf(a), contextOf(b)))
    .join('\n');
}

function importStream(sha: string, tip: string | null, note: string): string {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}`;
  return [
    `commit ${REF}`,
    `committer Drover <drover@localhost> ${Math.floor(Date.now() / 1000)} +0000`,
    data(`Record the outcome of ${shortSha(sha)}\n`),
    ...(tip === null ? [] : [`from ${tip}`]),
    // `git notes` spreads notes over folders at other sizes than fast-import, and would show an old copy as well.
    `D ${sha}`,
    `D ${sha.slice(0, 2)}/${sha.slice(2)}`,
    `D ${sha.slice(0, 2)}/${sha.slice(2, 4)}/${sha.slice(4)}`,
    `N inline ${sha}`,
    data(note),
    'done\n',
  ].join('\n');
}
