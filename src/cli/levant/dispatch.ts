import { DroverError } from '../../model/errors.js';
import { dispatchJob } from '../../nomad/children.js';
import { findJob, withNomad } from './connect.js';
import { readBytes } from './files.js';
import type { Flags } from './flags.js';
import type { Log } from './log.js';
import { policyOf, runChild } from './rollout.js';

/** Nomad's own limit. */
const PAYLOAD_BYTES = 16 * 1024;

export async function dispatch(flags: Flags, log: Log): Promise<boolean> {
  const [id, input, ...extra] = flags.operands;
  if (!id || extra.length > 0) throw new DroverError('expected a job, and at most one payload file', 'See -help.');
  const policy = policyOf(flags);
  const meta = Object.fromEntries(flags.pairs('meta'));
  const payload = input === undefined ? undefined : await readPayload(input);
  return withNomad(flags, log, async (invocation) => {
    const { key } = await findJob(invocation, id);
    return runChild(invocation, () => dispatchJob(invocation.cluster.nomad, key, { meta, payload }), policy);
  });
}

function readPayload(input: string): Promise<Buffer> {
  return input === '-' ? readBytes('the payload', PAYLOAD_BYTES, process.stdin) : readBytes(input, PAYLOAD_BYTES);
}
