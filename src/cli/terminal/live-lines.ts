import { formatDuration } from '../../model/duration.js';
import type { Phase, Progress } from '../../model/report.js';
import type { Paint } from '../../report/formats/paint.js';
import { clip, pad, widthOf } from './width.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const BAR = 10;
const TROUBLED: readonly Phase[] = ['waiting for capacity', 'awaiting promotion', 'paused', 'rolling back'];

export interface Screen {
  readonly columns: number;
  readonly rows: number;
  readonly now: number;
  readonly paint: Paint;
}

/**
 * A line per rollout and one that counts the rest. No line may wrap and they may not fill the screen, or the cursor
 * could not find its way back to the first.
 */
export function liveLines(rollouts: ReadonlyMap<string, Progress>, { columns, rows, now, paint }: Screen): string[] {
  const active = [...rollouts].filter(([, { phase }]) => phase !== 'queued');
  const shown = active.slice(0, Math.max(0, rows - 3));
  const width = columns - 1;
  const widest = shown.reduce((most, [label]) => Math.max(most, widthOf(label)), 0);
  const labelWidth = Math.min(widest, Math.max(12, width - 36));
  const hasBar = width - labelWidth >= 36 + BAR + 2;
  const phaseWidth = shown.reduce((most, [, { phase }]) => Math.max(most, phase.length), 0);
  const spinner = SPINNER.charAt(Math.floor(now / 100) % SPINNER.length);
  const lines = shown.map(([label, { phase, healthy, desired, startedAt }]) => {
    const filled = desired > 0 ? Math.min(BAR, Math.floor((healthy / desired) * BAR)) : 0;
    const parts = [
      pad(clip(label, labelWidth), labelWidth),
      ...(hasBar ? [desired > 0 ? '█'.repeat(filled) + '░'.repeat(BAR - filled) : ' '.repeat(BAR)] : []),
      pad(desired > 0 ? `${healthy}/${desired}` : '', 5),
      pad(phase, phaseWidth),
      formatDuration(Math.floor((now - startedAt) / 1000) * 1000),
    ];
    return `${paint(TROUBLED.includes(phase) ? 'warn' : 'info', spinner)} ${clip(parts.join('  '), width - 2)}`;
  });
  const rest = Object.entries({ 'more in flight': active.length - shown.length, queued: rollouts.size - active.length })
    .filter(([, count]) => count > 0)
    .map(([what, count]) => `${count} ${what}`);
  return rest.length > 0 ? [...lines, paint('dim', clip(`  ${rest.join(', ')}`, width))] : lines;
}
