/** Nomad answers most failures with a 500 and plain text. This is the one place that reads the text. */
import { UnavailableError } from '../model/errors.js';
import { truncate } from '../model/text.js';

export type NomadErrorKind =
  /** No answer, or none yet: worth another try. A write may have been applied all the same. */
  | 'transient'
  /** TLS or the address is wrong. */
  | 'misconfigured'
  | 'forbidden'
  | 'not-found'
  | 'no-region'
  /** A compare-and-set or an enforced index lost. */
  | 'conflict'
  /** Nomad understood the request, and will not do it. */
  | 'refused';

export class NomadError extends UnavailableError {
  /** Set on the error of a write that is known not to have been applied, by this try or an earlier one. */
  unapplied = false;

  constructor(
    readonly kind: NomadErrorKind,
    message: string,
    /** Nomad's own words, or the network's. A refusal that a flag would cure names the flag. */
    readonly detail: string,
    hint?: string,
  ) {
    super(message, hint);
  }
}

export function isNomadError(error: unknown, ...kinds: NomadErrorKind[]): error is NomadError {
  return error instanceof NomadError && (kinds.length === 0 || kinds.includes(error.kind));
}

/** Enough about a call to say what failed. */
export interface CallDescription {
  /** Completes "could not …". */
  readonly doing: string;
  /** The ACL capability that it takes. */
  readonly needs?: string;
  /** What else it takes, in this case. Nomad does not say which one it missed. */
  readonly alsoNeeds?: readonly string[];
  readonly admin?: boolean;
  readonly region?: string;
  readonly namespace?: string;
}

const FORBIDDEN =
  /^((\d+ errors? occurred:\s*\* )?(rpc error: )*Permission denied|ACL token (expired|not found)|.{0,60}ACL token (expired|not found))/i;
/** What plan answers to a workload identity, which it takes for a token's secret. */
const NOT_A_TOKEN = /^(.{0,60}: )?acl token lookup failed/i;
/** Nomad names what it did not find. A gateway that has lost its route does not, and says nothing about the job. */
const GATEWAYS_404 = /^($|[<{]|404|not found|default backend)|page not found/i;
const CONFLICT = /^Enforcing job modify index/;
const TRANSIENT =
  /^(EOF|unexpected EOF|failed to get conn|No cluster leader|no servers|Not ready to serve|leadership (lost|transfer)|node is not the leader|timed out|timeout|raft|stream closed|session shutdown|connection (is shut down|reset|write timeout)|(read|write|dial) tcp|i\/o deadline|context (canceled|deadline)|eval broker disabled|lead thread didn't get connection)/i;

/** Nomad up to 1.9 misses a token where `allow_unauthenticated` is false. */
const CURES: readonly (readonly [RegExp, string])[] = [
  [/too many concurrent connections/i, "Raise http_max_conns_per_client in the agent's limits"],
  [/missing Vault token/i, 'Set VAULT_TOKEN, and add --send-vault-token (for drover levant, -vault).'],
  [/missing consul token/i, 'Set CONSUL_HTTP_TOKEN, and add --send-consul-token or set DROVER_SEND_CONSUL_TOKEN=true.'],
];

function kindOfReply(status: number, text: string): NomadErrorKind {
  if (status === 401 || status === 403 || FORBIDDEN.test(text) || NOT_A_TOKEN.test(text)) return 'forbidden';
  if (status === 404) return GATEWAYS_404.test(text) ? 'transient' : 'not-found';
  if (status === 409 || CONFLICT.test(text)) return 'conflict';
  if (/^No path to region/.test(text)) return 'no-region';
  if ((status >= 300 && status < 400) || /HTTP request to an HTTPS server/.test(text)) return 'misconfigured';
  if (status === 408 || status === 429 || status > 500 || TRANSIENT.test(text)) return 'transient';
  return status === 500 && text === '' ? 'transient' : 'refused';
}

function hintFor(kind: NomadErrorKind, call: CallDescription): string | undefined {
  const where = call.namespace && call.namespace !== '*' ? ` in namespace "${call.namespace}"` : '';
  const also = call.alsoNeeds?.length ? `, and with ${call.alsoNeeds.join(', and ')}` : '';
  const hints: Partial<Record<NomadErrorKind, string>> = {
    forbidden: call.admin
      ? 'Set DROVER_ADMIN_TOKEN to a valid management token.'
      : `Set NOMAD_TOKEN to a valid token${call.needs ? ` with ${call.needs}${where}${also}` : ''}; "drover doctor" lists what to grant.`,
    'no-region': 'Check that its servers are up and federated.',
    transient: 'Check that Nomad is up and has a leader, then try again.',
    misconfigured: 'Check NOMAD_ADDR, and whether it should start with https://.',
  };
  return hints[kind];
}

export function errorFromReply(status: number, body: string, call: CallDescription): NomadError {
  // A request that a server forwarded comes back wrapped, once for each hop.
  const said = body.trim().replace(/^(rpc error: )+/, '');
  const cure = CURES.find(([refusal]) => refusal.test(said))?.[1];
  const detail = cure ? `${said}. ${cure}` : said;
  const kind = kindOfReply(status, detail);
  const where = call.region === undefined ? '' : ` in region ${call.region}`;
  const words = truncate(tidy(detail), 600) || `HTTP ${status}`;
  const hint = NOT_A_TOKEN.test(detail)
    ? 'Check NOMAD_TOKEN. Before 2.0.4, Nomad cannot plan with a workload identity: exchange it for a token with --auth-method.'
    : hintFor(kind, call);
  return new NomadError(kind, `could not ${call.doing}${where}: ${words}`, detail, hint);
}

/** Go's list of errors, "2 errors occurred: * a * b", as one line. */
export function tidy(text: string): string {
  return text
    .replace(/\d+ (errors? occurred|warnings?):\s*\*\s*/g, '')
    .replace(/\s*\n\s*(\*\s*)?/g, '; ')
    .replace(/(; )+$/, '');
}

/** The warnings in a plan's or a register's reply. */
export function splitWarnings(text: string): string[] {
  return text
    .split(/^\s*\* /m)
    .slice(text.includes('* ') ? 1 : 0)
    .map((warning) => warning.replace(/\s+/g, ' ').trim())
    .filter(Boolean);
}

export function errorFromNetwork(cause: unknown, address: string, proxy: URL | null): NomadError {
  const { code = '', message = String(cause) } = cause as { code?: string; message?: string };
  const detail = /^ERR_SSL/.test(code) ? code.slice(8).replaceAll('_', ' ').toLowerCase() : message || code;
  if (/CERT|^ERR_(SSL|TLS|OSSL)|^EPROTO|SELF_SIGNED|UNABLE_TO_/.test(String(code))) {
    const hint =
      'Check NOMAD_ADDR, NOMAD_CACERT and NOMAD_TLS_SERVER_NAME, and for mutual TLS NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY.';
    return new NomadError('misconfigured', `TLS with Nomad at ${address} failed: ${detail}`, detail, hint);
  }
  if (proxy) {
    const hint = 'Check the proxy. If Nomad is to be reached without it, add its host to NO_PROXY.';
    const route = `${address} through the proxy ${proxy.host}`;
    return new NomadError('transient', `cannot reach Nomad at ${route}: ${detail}`, detail, hint);
  }
  const mutual = address.startsWith('https:') ? ', and for mutual TLS NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY' : '';
  const hint = `Check that Nomad is running, and NOMAD_ADDR or --address${mutual}.`;
  return new NomadError('transient', `cannot reach Nomad at ${address}: ${detail}`, detail, hint);
}

/** The version in "… - rolling back to job version 3". "not rolling back to stable job version 3" is no match. */
export function revertTarget(description: string): number | null {
  const match = / - rolling back to job version (\d+)$/.exec(description);
  return match ? Number(match[1]) : null;
}

export function saysAclsAreOff(error: unknown): boolean {
  return isNomadError(error, 'refused') && /ACL support disabled/i.test(error.detail);
}

/** What a job needs and Nomad does not have, if that is what `problem` says. */
export function missingForJob(problem: string): { kind: 'namespace' | 'node-pool'; name: string } | null {
  const [, what, name] = /is in nonexistent (namespace|node pool) "([^"]+)"/.exec(problem) ?? [];
  return name === undefined ? null : { kind: what === 'namespace' ? what : 'node-pool', name };
}

/** Why a node gave no log, where Nomad's words say more than that the node did not answer. */
export function whyNoLog({ detail }: NomadError): 'collected' | 'not-started' | null {
  if (/not started yet/i.test(detail)) return 'not-started';
  const isGone = /unknown allocation|alloc(ation)? .*not found|no such file|log entry for task .* not found/i;
  return isGone.test(detail) ? 'collected' : null;
}
