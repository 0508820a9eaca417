/** The commands that `--operator` sends through the API. `wait` and `set` do that themselves. */
import type { Run } from '../command-spec.js';
import { history, logs, status } from './look.js';
import { steer } from './steer.js';

const LOOKS: Readonly<Record<string, Run>> = { status, history, logs };

export function throughOperator(command: string): Run {
  return LOOKS[command] ?? ((settings, text) => steer(command, settings, text));
}
