/** The place for a failed task's last output. The page never holds the output itself: browser/output.ts fetches it. */
import { html } from 'hono/html';
import { recordedFailure } from '../../decide/last-failure.js';
import { isResourceRecord } from '../../model/resource.js';
import type { JobDetails } from '../details.js';
import type { Viewer } from './layout.js';
import { idOf, type Markup } from './parts.js';

export function outputCard({ links, may }: Viewer, { key, job, record }: JobDetails): Markup | '' {
  if (!may.logs || !record || isResourceRecord(record)) return '';
  const failure = recordedFailure(record);
  const isAiling = job.outcome === 'failed' || job.health === 'down' || job.health === 'degraded';
  // Only Nomad knows whether one of their runs has failed.
  const hasRuns = record.kind === 'periodic' || record.kind === 'parameterized';
  if (!failure && !isAiling && !hasRuns) return '';
  return html`<section class="card output" id="output">
    <header>
      <h2>Output of the last failure</h2>
      <button type="button" id="show-output" data-output="${links.logs(key)}">Read from Nomad</button>
    </header>
    <div id="${idOf(failure?.version ?? -1, 'output')}" aria-live="polite"></div>
  </section>`;
}
