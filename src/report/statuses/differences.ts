/** Compares what a forge shows with what it should show. It does no I/O. */
import type { StatusState } from '../../model/outcome.js';
import type { LoggedStatus } from '../../model/status-log.js';
import type { ShownStatus } from '../forges/forge.js';
import { fitContext, fitDescription } from '../forges/limits.js';

/** What every forge keeps of a state. */
export function colourOf(state: StatusState): 'green' | 'pending' | 'red' {
  return state === 'success' ? 'green' : state === 'pending' ? 'pending' : 'red';
}

export function shownFor(context: string, shown: readonly ShownStatus[]): ShownStatus | undefined {
  const fitted = fitContext(context);
  return shown.find((status) => status.context === fitted);
}

export function differs(wanted: ShownStatus & Pick<LoggedStatus, 'closed'>, shown: ShownStatus): boolean {
  const colour = colourOf(wanted.state);
  if (colour !== colourOf(shown.state)) return true;
  // GitLab will not change the words of a pending status, and a failure says more than "superseded" does.
  if (colour === 'pending' || wanted.closed) return false;
  return fitDescription(wanted.description).trim() !== shown.description.trim();
}
