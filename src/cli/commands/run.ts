import { operatorSettings } from '../../config/settings-operator.js';
import type { Settings } from '../../config/settings.js';
import { describeError } from '../../model/errors.js';
import { startServer } from '../../web/server.js';
import { Operator } from '../../operator/operator.js';
import { atMost } from '../../timing/timers.js';

declare const DROVER_VERSION: string;

/** Nomad's default `kill_timeout` is 5 s. */
const STOP_WITHIN = 4500;

export async function run(settings: Settings, dir?: string): Promise<number> {
  const options = operatorSettings(settings, dir);
  const operator = new Operator(options);
  // A second signal ends the process at once, which loses nothing either.
  const signalled = new Promise<string>((resolve) => process.once('SIGTERM', resolve).once('SIGINT', resolve));
  let closeServer = (): Promise<void> => Promise.resolve();
  try {
    await operator.open();
    const onError = (error: unknown): void => operator.log.error(`the HTTP server failed: ${describeError(error)}`);
    const server = await startServer(operator, { ...options, onError });
    closeServer = () => server.close();
    const { instance, dryRun } = operator.state();
    operator.log.info({ url: server.url, version: DROVER_VERSION, instance, dryRun }, `listening on ${server.url}`);
    const failure = operator.start().then(() => signalled);
    operator.log.info(`stopping on ${await Promise.race([signalled, failure])}`);
    return 0;
  } finally {
    await atMost(STOP_WITHIN, operator.stop().then(closeServer));
  }
}
