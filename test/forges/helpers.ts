import type { Outcome } from '../../src/model/outcome.ts';
import type { CommitStatus, JobResult } from '../../src/model/report.ts';
import { openForge, type ForgeKind } from '../../src/report/forges/detect.ts';
import type { CommitPart } from '../../src/model/status.ts';
import type { CommitView } from '../../src/report/statuses/view.ts';

export const [A, B, C] = ['a', 'b', 'c'].map((digit) => digit.repeat(40));

/** The forge that the command would open with these variables. */
export async function forgeOf(env: Record<string, string | undefined>, gitDir: string | null = null) {
  const forge = await openForge({
    kind: env.DROVER_FORGE as ForgeKind,
    url: env.DROVER_FORGE_URL ?? null,
    repo: env.DROVER_FORGE_REPO ?? null,
    token: () => env.DROVER_FORGE_TOKEN,
    env,
    remoteUrl: null,
    gitDir,
  });
  return forge!;
}

export function status(sha: string, fields: Partial<CommitStatus> = {}): CommitStatus {
  return {
    sha,
    context: 'drover/default',
    state: 'success',
    description: 'fine',
    targetUrl: null,
    branch: 'main',
    ...fields,
  };
}

const entryOf = (id: string) => ({ region: 'eu', namespace: 'default', id, file: `${id}.nomad.hcl` });

export function result(id: string, outcome: Outcome, fields: Partial<JobResult> = {}): JobResult {
  return {
    ...entryOf(id),
    summary: outcome,
    outcome,
    held: false,
    version: 1,
    rolledBackTo: null,
    reasons: [],
    ...fields,
  };
}

export function job(id: string, outcome: Outcome | null, fields: Partial<CommitPart> = {}): CommitPart {
  return {
    entry: entryOf(id),
    result: outcome && result(id, outcome),
    changed: true,
    headline: outcome ?? 'deploying',
    ...fields,
  };
}

export function view(sha: string, jobs: CommitPart[], fields: Partial<CommitView> = {}): CommitView {
  return { sha, branch: 'main', newest: true, partial: false, problem: null, jobs, ...fields };
}

export function times<T>(count: number, make: (name: string) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(String(index).padStart(5, '0')));
}
