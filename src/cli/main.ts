/** The entry of the bundle. scripts/load-bundle.cjs loads it, and so does scripts/package/executable-main.cjs. */
import { DroverError, describeError } from '../model/errors.js';
import { redact } from '../model/secrets.js';
import { oneLine } from '../model/text.js';
import { COMMANDS } from './catalog.js';
import { runProgram } from './program.js';
import { secretsAmong } from './typed-secrets.js';

function complain(error: unknown): number {
  const advice = error instanceof DroverError ? error.hint : 'This is a bug in Drover. DROVER_DEBUG=1 shows where.';
  const message = error instanceof DroverError ? error.message : describeError(error);
  const lines = [`drover: ${message}`, ...(advice ? [advice] : [])].map((line) =>
    oneLine(redact(line, secretsAmong(process.argv))),
  );
  if (process.env['DROVER_DEBUG'] && error instanceof Error) lines.push(error.stack ?? '');
  process.stderr.write(`${lines.join('\n')}\n`);
  return 1;
}

/** Exits once the output is out, whatever sockets or timers are left. */
async function exit(code: number): Promise<never> {
  const drained = (stream: NodeJS.WriteStream): Promise<unknown> => new Promise((resolve) => stream.write('', resolve));
  await Promise.all([drained(process.stdout), drained(process.stderr)]);
  process.exit(code);
}

/** Only the loader knows where the licence texts are: beside the bundle, or inside the executable. */
export async function main(readLicenses: () => string): Promise<never> {
  // A reader that has gone, as with "| head", must not end a rollout's pass or change its exit code.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  process.on('uncaughtException', (error) => void exit(complain(error)));
  // A command that is left waiting for nothing has not succeeded. 13 is Node's own code for that.
  process.on('beforeExit', () => (process.exitCode = 13));
  return exit(await runProgram(process.argv.slice(2), readLicenses).catch(complain));
}

/** Loads what most runs load, and does nothing with it. The build keeps the code that V8 has compiled by then. */
export async function preload(): Promise<void> {
  await Promise.all([
    ...COMMANDS.map((spec) => spec.load()),
    import('../config/load-settings.js'),
    import('../config/project-file.js'),
    import('../source/checkout.js'),
    import('../toml/parse.js'),
  ]);
}
