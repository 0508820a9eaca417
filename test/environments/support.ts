import { FOREVER, good, idle, type JobOptions, type World } from '../support/index.ts';

/** A job with a variable of this name in its `env`. */
function withVariable(job: string, name: string): string {
  return `variable "${name}" {\n type = string\n}\n${job.replace('VERSION = "1"', `VERSION = var.${name}`)}`;
}

/** A service that exits if its tag is "bad". */
export function web(options: JobOptions = {}): string {
  const update = { auto_revert: true, min_healthy_time: '2s', progress_deadline: '0s' };
  return withVariable(good('web', { update, script: `[ "$VERSION" = bad ] && exit 1; ${FOREVER}`, ...options }), 'tag');
}

export const rpc = (id: string, name: string) => withVariable(idle(id), name);

/** Lets the world's commands make commits. */
export function asAuthor(w: World): void {
  const [name, email] = ['Pipeline', 'pipeline@example.com'];
  Object.assign(w.env, {
    GIT_AUTHOR_NAME: name,
    GIT_AUTHOR_EMAIL: email,
    GIT_COMMITTER_NAME: name,
    GIT_COMMITTER_EMAIL: email,
  });
}
