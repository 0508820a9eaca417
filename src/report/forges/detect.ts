import { DroverError } from '../../model/errors.js';
import { gitLabPipeline } from './ci.js';
import type { Forge } from './forge.js';
import { findTarget, type TargetHints } from './target.js';
import type { ServerKind, ForgeTarget } from './server.js';

export { detectCi, type CiRun } from './ci.js';

export type ForgeKind = ServerKind | 'notes';

export interface ForgeSettings extends Omit<TargetHints, 'kind'> {
  readonly kind: ForgeKind | null;
  /** Called for each request, so that a token file can rotate. */
  readonly token: () => string | undefined;
  /** The repository that Git notes go to: its Git folder or its working tree. */
  readonly gitDir: string | null;
  /** Told when there is a token but no forge to use it on. */
  readonly warn?: (message: string) => void;
}

/** The forge that the settings name or imply, or null if there is none. It makes no request. */
export async function openForge(settings: ForgeSettings): Promise<Forge | null> {
  const { kind, url, repo, env, gitDir } = settings;
  if (kind === 'notes') {
    if (gitDir !== null) return (await import('./notes.js')).openNotes(gitDir);
    throw new DroverError('--forge notes needs a Git repository', 'Run it on a checkout, or with --repo.');
  }
  const hasToken = Boolean(settings.token()?.trim());
  const hasApp = Boolean(env.DROVER_GITHUB_APP_ID || env.DROVER_GITHUB_APP_KEY || env.DROVER_GITHUB_APP_KEY_FILE);
  if (!kind && !url && !repo && !hasToken && !hasApp) return null;
  const target = findTarget({ ...settings, kind });
  if (!target) {
    settings.warn?.('No commit statuses: the forge of this repository is not known. Set --forge and --forge-url.');
    return null;
  }
  if (!hasToken && !(hasApp && target.kind === 'github')) {
    const app = target.kind === 'github' ? ', or DROVER_GITHUB_APP_ID and DROVER_GITHUB_APP_KEY' : '';
    throw new DroverError(
      `There is no token for ${target.repo} on ${new URL(target.api).host}`,
      `Set DROVER_FORGE_TOKEN or DROVER_FORGE_TOKEN_FILE${app}. One of the [[sources]] may need its own forge_token_file.`,
    );
  }
  return openServer(target, settings);
}

async function openServer(target: ForgeTarget, { token, env }: ForgeSettings): Promise<Forge> {
  switch (target.kind) {
    case 'github': {
      const app = (await import('./github-app.js')).appCredentials(env);
      return (await import('./github.js')).openGitHub(target, { token, app });
    }
    case 'gitlab':
      return (await import('./gitlab.js')).openGitLab(target, token, gitLabPipeline(env, target));
    case 'gitea':
      return (await import('./gitea.js')).openGitea(target, token);
    case 'bitbucket':
      return (await import('./bitbucket.js')).openBitbucket(target, token);
  }
}
