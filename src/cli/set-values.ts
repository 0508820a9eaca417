/** What `set` and `advance` share: edit, render, commit, push and wait. */
import { realpathSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../cluster/cluster.js';
import { jobMatcher } from '../config/select.js';
import type { Settings } from '../config/settings.js';
import { assign, type Assignments, changedJobs, withFiles } from '../environments/assign.js';
import { Definitions } from '../environments/definitions.js';
import { withValue } from '../environments/edit.js';
import type { Environment } from '../environments/uses.js';
import { backoff } from '../model/backoff.js';
import type { Rendering } from '../model/desired.js';
import { DroverError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import { entryLabel } from '../model/report.js';
import type { History, Snapshot } from '../model/snapshot.js';
import { oneLine, truncate } from '../model/text.js';
import { Committer } from '../source/commit.js';
import { locateFolder } from '../source/locate.js';
import { renderAfresh } from '../wiring/fresh-render.js';
import { createRenderer } from '../wiring/pass.js';
import { awaitVerdict, timeoutOf } from './commands/wait.js';
import { withBoth } from './context.js';
import { print, printJson, warn } from './output.js';

const MOST_PUSHES = 40;

export interface Values {
  readonly values: ReadonlyMap<string, string>;
  readonly message: string;
}

/** Is given the files that the commit will be made on, once. */
export type ValueSource = (base: Snapshot) => Promise<Values>;

interface Edit extends Assignments {
  readonly files: ReadonlyMap<string, Uint8Array>;
}

export function setValues(settings: Settings, dir: string | undefined, source: ValueSource): Promise<number> {
  const { commit, push, wait, json } = settings.options;
  const pushes = push === true || wait === true;
  timeoutOf(settings);
  return withBoth(settings, dir, async (cluster, snapshot) => {
    const setter = new Setter(settings, cluster, {
      snapshot,
      top: locateFolder(dir ?? settings.source?.dir ?? '.').top,
    });
    const { edit, sha } = await (pushes ? setter.push(source) : setter.write(source, { commits: commit === true }));
    const changes = edit.changes.map(({ file, name, text, value }) => ({ file, name, from: text, to: value }));
    const lines = changes.map(({ file, name, from, to }) =>
      oneLine(`${file}: ${name}: ${truncate(from, 80)} → ${truncate(to, 80)}`),
    );
    const done =
      changes.length === 0 ? 'Nothing to change.' : sha && `${pushes ? 'Pushed' : 'Committed'} ${shortSha(sha)}.`;
    if (!json) print([...lines, done ?? ''].join('\n'));
    if (!wait || sha === null || !snapshot.history) {
      if (json) printJson(sha, [], { changes });
      return 0;
    }
    const labels = new Set(edit.jobs.map(entryLabel));
    const request = { snapshot, history: snapshot.history, sha };
    return awaitVerdict(
      settings,
      cluster,
      {
        ...request,
        selects: (job) =>
          labels.has(entryLabel(job)) || (job.id === null && edit.jobs.some(({ file }) => file === job.file)),
      },
      { changes },
    );
  });
}

class Setter {
  private readonly snapshot: Snapshot;
  private readonly top: string;
  private readonly git: Committer;

  constructor(
    private readonly settings: Settings,
    private readonly cluster: Cluster,
    { snapshot, top }: { snapshot: Snapshot; top: string },
  ) {
    [this.snapshot, this.top, this.git] = [snapshot, realpathSync(top), new Committer(top)];
  }

  async write(source: ValueSource, { commits }: { commits: boolean }): Promise<{ edit: Edit; sha: string | null }> {
    const { snapshot } = this;
    const { values, message } = await source(snapshot);
    const edit = await this.edit(snapshot, values, (file) => snapshot.read(file));
    const files = [...edit.files.keys()];
    if (commits) this.history();
    const unfit = commits && files.find((file) => snapshot.uncommitted.has(file) || !snapshot.files.includes(file));
    if (unfit)
      throw new DroverError(`${unfit} has changes that are not committed`, 'Commit them or take them back first.');
    for (const [file, bytes] of edit.files) await writeFile(join(this.top, file), bytes);
    if (!commits || files.length === 0) return { edit, sha: null };
    try {
      return { edit, sha: await this.git.commitFiles(files, message) };
    } catch (error) {
      throw new DroverError(`the files are changed, but ${(error as Error).message}`, (error as DroverError).hint);
    }
  }

  /** The edit is made anew on each tip of the origin's, so it never conflicts, and the checkout changes only once it has landed. */
  async push(source: ValueSource): Promise<{ edit: Edit; sha: string }> {
    const [{ snapshot, git }, history] = [this, this.history()];
    const { branch } = snapshot;
    if (branch === null)
      throw new DroverError('no branch is checked out, so there is none to push to', 'Check one out.');
    let tip = await git.fetchTip(branch);
    if (!(await git.isAncestor(history.sha, tip)))
      throw new DroverError(`"${branch}" has commits here that the origin lacks`, 'Push them first, or use --commit.');
    let given: Values | undefined;
    for (let tries = 0; ; tries++) {
      const [parent, base] = [tip, await history.filesAt(tip, snapshot)];
      given ??= await source(base);
      const edit = await this.edit(base, given.values, (file) => history.fileAt(parent, file));
      const sha = edit.files.size === 0 ? parent : await git.commitOn(parent, edit.files, given.message);
      const refusal = sha === parent ? null : await git.push(sha, branch);
      if (refusal !== null) {
        await sleep(backoff(tries, 100, 2000, Math.random()));
        tip = await git.fetchTip(branch);
      }
      // A push whose answer was lost may have landed.
      if (refusal === null || (await git.isAncestor(sha, tip))) {
        if (!(await git.fastForward(sha)))
          warn(`the checkout could not be moved on to ${shortSha(sha)}; "git pull" does that`);
        return { edit, sha };
      }
      const isRace = tip !== parent || /cannot lock|failed to update ref|unable to update/.test(refusal);
      if (!isRace || tries === MOST_PUSHES)
        throw new DroverError(`the push was refused, and nothing was changed: ${refusal}`);
    }
  }

  private history(): History {
    if (this.snapshot.history) return this.snapshot.history;
    throw new DroverError('this folder has no commit in Git', 'Leave out --commit, --push and --wait.');
  }

  /** `read` gives a file as it is to be written back. */
  private async edit(base: Snapshot, values: Values['values'], read: Snapshot['read']): Promise<Edit> {
    // `base` reads the disk where it can, and another `set` in this checkout may have just moved that on.
    const asWritten = { ...base, read: async (file: string) => (await read(this.real(file))) ?? base.read(file) };
    const environment = await renderEnvironment(this.settings, this.cluster, base, asWritten);
    const assignments = await assign(environment, values, {
      real: this.real,
      render: this.renderOther,
      snapshot: base,
    });
    const files = new Map<string, Uint8Array>();
    for (const { file, path, value } of assignments.changes) {
      const bytes = files.get(file) ?? (await read(file));
      if (!bytes) throw new DroverError(`${file} is not a file of this repository`, 'Change it where it comes from.');
      files.set(file, await withValue(file, bytes, path, value));
    }
    if (files.size === 0) return { ...assignments, files };
    const { rendering } = await renderEnvironment(this.settings, this.cluster, withFiles(base, files, this.real));
    const known = new Set(environment.rendering.problems.map(({ summary }) => summary));
    const broken = rendering.problems.find(({ summary }) => !known.has(summary));
    if (broken) throw new DroverError(`nothing was changed, since a job would not render: ${broken.summary}`);
    const jobs = [...assignments.jobs, ...changedJobs(environment.rendering.jobs, rendering.jobs)];
    return { changes: assignments.changes, jobs, files };
  }

  private readonly renderOther = ({ snapshot, project }: Definitions): Promise<Rendering> => {
    const [{ cluster }, renderer] = [this, createRenderer(this.settings, this.cluster)];
    return renderAfresh({ cluster, renderer }, { snapshot, project, selects: () => false });
  };

  private readonly real = (file: string): string => {
    try {
      return relative(this.top, realpathSync(join(this.top, file))).replaceAll(sep, '/');
    } catch {
      // It is only in the origin's commit.
      return file;
    }
  };
}

async function renderEnvironment(
  settings: Settings,
  cluster: Cluster,
  snapshot: Snapshot,
  defining = snapshot,
): Promise<Environment> {
  const { only } = settings.options;
  const definitions = await Definitions.in(defining);
  const { project } = definitions;
  await cluster.regions();
  await cluster.requireRegions(project.regions, project.file ?? 'drover.toml');
  const renderer = createRenderer(settings, cluster);
  const rendering = await renderAfresh({ cluster, renderer }, { snapshot, project, selects: () => true });
  return { definitions, rendering, selects: only ? jobMatcher(only) : null };
}
