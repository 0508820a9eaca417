/** Buttons, and the one dialog that confirms them. browser/actions.ts reads their `data-` attributes. */
import { html } from 'hono/html';
import { lastGoodVersion, nameOfVersion } from '../../decide/rollback.js';
import { keyText } from '../../model/identity.js';
import { runsToCompletion } from '../../model/job.js';
import { isBad } from '../../model/outcome.js';
import type { EarlierVersion } from '../../model/record.js';
import type { Phase } from '../../model/report.js';
import { isResourceRecord } from '../../model/resource.js';
import { oneLine } from '../../model/text.js';
import type { Links } from './links.js';
import type { Markup } from './parts.js';
import type { JobDetails } from '../details.js';

const WORDS = {
  promote: {
    label: 'Promote',
    style: 'primary',
    effect: 'The canaries are accepted, and the old allocations replaced.',
  },
  abort: {
    label: 'Abort',
    style: 'danger',
    effect: 'The deployment fails. Nomad rolls back if the job has auto_revert.',
  },
  retry: { label: 'Retry', style: '', effect: 'Any hold is lifted, and the same spec is submitted again.' },
  rollback: {
    label: 'Roll back',
    style: 'danger',
    effect: 'Live counts are kept. The commit turns red, and the job is held until Git changes it or someone retries.',
  },
  suspend: {
    label: 'Suspend',
    style: '',
    effect: 'The job keeps running. Drover neither deploys nor heals it meanwhile.',
  },
  resume: {
    label: 'Resume',
    style: '',
    effect: 'Drover deploys and heals the job again, starting with whatever is waiting.',
  },
  prune: {
    label: 'Prune',
    style: 'danger',
    effect: 'The job is stopped now. Drover has waited because it could not be sure that Git asks for that.',
  },
};

export type JobAction = keyof typeof WORDS;

const RESOURCE_EFFECTS: Partial<Record<JobAction, string>> = {
  retry: 'The hold is lifted, and Drover tries the same change again.',
  suspend: 'Drover neither writes, heals nor prunes it meanwhile.',
  resume: 'Drover writes and heals it again, starting with whatever is waiting.',
  prune: 'It is deleted now, with any data that it holds. This cannot be undone.',
};

/** The phases in which a deployment of Git's version is under way. Aborting a rollback would leave the failed one running. */
const DEPLOYING: readonly Phase[] = ['waiting for capacity', 'rolling out', 'canaries', 'paused'];

/** What a rollback would restore. */
function wayBack({ record }: JobDetails): EarlierVersion | null {
  if (!record || isResourceRecord(record) || runsToCompletion(record.kind)) return null;
  const { pin, undo, verdict } = record.rollout;
  return pin &&
    (!undo || undo.to.failed || verdict?.outcome === 'rollback-failed') &&
    verdict?.outcome !== 'rolled-back'
    ? lastGoodVersion(record)
    : null;
}

/** The actions that make sense now. */
function offered(details: JobDetails): JobAction[] {
  const { job, record } = details;
  if (job.outcome === 'pruned') return [];
  const verdict = record?.rollout.verdict;
  const phase = job.progress?.phase ?? 'queued';
  const promotable = job.outcome === 'awaiting-promotion' || phase === 'awaiting promotion';
  const underWay = DEPLOYING.includes(phase);
  const offers: Record<JobAction, boolean> = {
    promote: promotable,
    abort: promotable || (underWay && record !== null && !isResourceRecord(record) && record.kind === 'service'),
    retry: job.kind
      ? job.held
      : !job.rolling && verdict != null && (isBad(verdict.outcome) || job.outcome === 'failed'),
    rollback: job.liveVersion !== null && phase !== 'rolling back' && wayBack(details) !== null,
    suspend: job.suspended === null,
    resume: job.suspendedScope === 'job',
    prune: job.outcome === 'waiting' && record?.removal !== undefined && !record.protect && job.suspended === null,
  };
  return (Object.keys(offers) as JobAction[]).filter((action) => offers[action]);
}

export function jobButtons(links: Links, details: JobDetails): Markup[] {
  return offered(details).map((action) => {
    const { label, style } = WORDS[action];
    const back = action === 'rollback' && wayBack(details);
    const usual = (details.key.kind && RESOURCE_EFFECTS[action]) ?? WORDS[action].effect;
    const effect = back ? `Drover restores ${nameOfVersion(back)}. ${usual}` : usual;
    const judged = ['promote', 'abort', 'retry'].includes(action)
      ? (details.job.progress?.version ?? details.job.version)
      : null;
    const version = back ? details.job.liveVersion : judged;
    return html`<button type="button" id="${action}" class="${style}" data-action="${action}"
      data-url="${links.action(details.key, action)}" data-version="${version}" data-commit="${version !== null && details.record?.commit}" data-effect="${effect}" data-kind="${details.key.kind}"
      data-title="${label} ${version != null && `v${version} of `}${oneLine(keyText(details.key))}${details.key.cluster && ` on ${details.key.cluster}`}?">${label}</button>`;
  });
}

export function syncButton(links: Links): Markup {
  return html`<button type="button" id="sync" data-action="sync" data-url="${links.to('/api/v1/sync')}"
    data-title="Sync now?" data-effect="Drover fetches every source and compares every job afresh.">Sync now</button>`;
}

export function actionDialog(): Markup {
  return html`<dialog id="confirm" aria-labelledby="confirm-title" aria-describedby="confirm-effect">
    <form class="fields">
      <h2 id="confirm-title"></h2>
      <p class="soft" id="confirm-effect"></p>
      <label>Reason <input name="reason" maxlength="200" autocomplete="off" placeholder="Optional"></label>
      <label data-only="suspend">For how long
        <select name="for">
          <option value="">Until resumed</option>
          <option value="1h">1 hour</option>
          <option value="4h">4 hours</option>
          <option value="1d">1 day</option>
        </select>
      </label>
      <label class="check" data-only="retry"><input type="checkbox" name="restart"> Stop the job first, and start it afresh</label>
      <label class="check" data-only="retry"><input type="checkbox" name="recheck"> Only judge the live version again, and restart nothing</label>
      <p class="notice bad" id="confirm-error" role="alert" hidden></p>
      <div class="tools">
        <button type="button" id="confirm-cancel">Cancel</button>
        <button id="confirm-submit"></button>
      </div>
    </form>
  </dialog>
  <p id="toast" role="status"></p>`;
}
