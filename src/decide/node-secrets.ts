/** The secrets that a node hands to a job's tasks. They are not in the job, so no search for them is enough. */
import { groupsOf, type Job, type Task } from '../model/job.js';
import { textsIn } from '../model/public-text.js';
import { MASK } from '../model/secrets.js';
import type { WireTemplate } from './resources/readers.js';

const READS_VAULT = /(?<![\w.$])(?:secrets?|pkiCert)\b/;
const READS_CONSUL = /(?<![\w.$])(?:key|keyOrDefault|ls|safeLs|tree|safeTree|caLeaf)\b/;
const READS_NODE = /(?<![\w.$])(?:file|plugin|sprig_(?:expand)?env)\b/;
const READS_VARIABLES = /(?<![\w.$])nomadVar/;
const READS_SERVICES = /(?<![\w.$])(?:nomadServices?|services?|connect|nodes?)\b/;
/** Any job can put a value into a service's tags, with no new allocation. A service that is printed whole has them too. */
const USES_TAGS =
  /\.(?:Tags|\w*Meta)\b|by(?:Tag|Meta)|to\w*(?:JSON|YAML|TOML)|spew_|\s\.(?!\w)|^[\s-]*(?:\$\w+|nomadS\w+|services?)[\s-]*$/im;
const MAKES_SECRET = /(?<![\w.$])sprig_(?:gen|rand[A-Z]|uuid|derivePassword)/;
/** A string, a character or a comment. One that is left open takes the rest, and Nomad then refuses the template. */
const LITERAL = /"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|`[^`]*`?|\/\*.*?(?:\*\/|$)/sy;
/** A setting that the node fills in from the task's environment or a `secret` block. */
const FILLED_IN = /\$\{(?!NOMAD_(?!TOKEN)|attr\.|meta\.|node\.)/;
/** What follows the place in a template's error quotes its code, or the value that it was working on. */
const TEMPLATE_ERROR = /(?<=template: \S{0,200}?:\d+(?::\d+)?: ).*/s;
const TEMPLATE_TROUBLE =
  /^function(?= "\w+" not defined)|^(?:unclosed action|unexpected EOF|unterminated quoted string|undefined variable|missing value)|can't evaluate field|nil pointer|wrong (?:type for value|number of args)|error calling \w+/;
const QUOTED = /"(?:[^"\\]|\\.)*"|`[^`]*`/gs;
/** The names of a node's hooks, and of a template that has none. */
const NOMADS_WORD =
  /^"(|template|artifacts|logmon|volumes|network|csi_hook|group_services|task_services|consul|vault|identity|secrets|validate|task_dir)"$/;
const ARTIFACT = /^.{0,80}?failed to download artifact "(?:[^"\\]|\\.)*"/s;
/** The rest of such a message may have the address cut at any sign, or the one that a redirect led to. */
const DOWNLOAD_TROUBLE =
  /bad response code: \d{3}|connection re(?:fused|set)|no such host|no route to host|deadline exceeded|i\/o timeout|checksums did not match|certificate (?:has expired|signed by unknown authority)|invalid (?:port|userinfo|URL escape|checksum)|download not supported for scheme|not in gzip format|not a valid zip file|permission denied|no space left on device|git exited with \d{1,3}/i;
const SEE_ALLOCATION = '"nomad alloc status" shows the reason';

interface Identity {
  readonly Name?: string | null;
  readonly Env?: boolean | null;
  readonly File?: boolean | null;
}

function tasksOf(job: Job): Task[] {
  return groupsOf(job).flatMap(({ Tasks }) => Tasks ?? []);
}

/** The template's actions, without their strings, in which a delimiter is only text. */
function codeOf({ EmbeddedTmpl, LeftDelim, RightDelim }: WireTemplate): string {
  const [text, left, right] = [EmbeddedTmpl ?? '', LeftDelim || '{{', RightDelim || '}}'];
  let code = '';
  for (let at = text.indexOf(left); at >= 0; at = text.indexOf(left, at + right.length)) {
    code += '\n';
    for (at += left.length; at < text.length && !text.startsWith(right, at);) {
      LITERAL.lastIndex = at;
      const literal = LITERAL.exec(text)?.[0];
      code += literal ? ' ' : text.charAt(at);
      at += literal?.length ?? 1;
    }
  }
  return code;
}

function isGivenToken(task: Task): boolean {
  const identities = [task['Identity'] ?? [], task['Identities'] ?? []].flat() as Identity[];
  const isForConsul =
    String(task['Kind']).startsWith('connect') || identities.some(({ Name }) => Name?.startsWith('consul_'));
  return isForConsul || identities.some(({ Env, File }) => Env || File);
}

/** What may be secret in that which the job's tasks get from their node, to complete "they are given …". */
export function handedSecret(job: Job): string | null {
  const tasks = tasksOf(job);
  const templates = tasks.flatMap((task) => (task['Templates'] ?? []) as WireTemplate[]);
  const codes = templates.map(codeOf);
  const code = codes.join('\n');
  if (tasks.some((task) => task['Vault']) || READS_VAULT.test(code)) return 'secrets from Vault';
  if (tasks.some((task) => (task['Secrets'] as unknown[] | null | undefined)?.length)) return 'a "secret" block';
  if (READS_CONSUL.test(code)) return 'values from Consul';
  if (READS_NODE.test(code) || templates.some(({ SourcePath }) => SourcePath))
    return 'what a template reads on the node';
  if (READS_VARIABLES.test(code)) return 'Nomad Variables';
  if (codes.some((one) => READS_SERVICES.test(one) && USES_TAGS.test(one))) return "services' tags";
  if (MAKES_SECRET.test(code)) return 'a value that a template generates';
  if (tasks.some(isGivenToken)) return 'a token';
  return job['Payload'] ? 'a payload' : null;
}

function fillsInSettings(job: Job): boolean {
  return FILLED_IN.test(JSON.stringify(groupsOf(job), (key, value: unknown) => (key === 'EmbeddedTmpl' ? '' : value)));
}

/** A node's account of why a task of `job` could not start, less what may be made of a secret. */
export function setupMessage(message: string, job: Job): string {
  if (handedSecret(job) && fillsInSettings(job)) return `withheld, as it may quote a secret; ${SEE_ALLOCATION}`;
  const source = ARTIFACT.exec(message)?.[0];
  if (source === undefined) return nodeMessage(message, job);
  const trouble = DOWNLOAD_TROUBLE.exec(message.slice(source.length))?.[0];
  return `${nodeMessage(source, job)}: ${trouble ?? SEE_ALLOCATION}`;
}

/**
 * A node quotes pieces of settings, and of what it has fetched, and no search for a secret knows a piece of one. So only
 * whole settings of the job stay, which the job's redactor can tell from public ones.
 */
export function nodeMessage(message: string, job: Job): string {
  const plain = message.replace(TEMPLATE_ERROR, (rest) => {
    const trouble = TEMPLATE_TROUBLE.exec(rest.replace(/^executing "[^"]*" at <.*?>: /s, ''))?.[0];
    return trouble === undefined ? MASK : `${trouble === 'function' ? 'no such function' : trouble} ${MASK}`;
  });
  let settings: ReadonlySet<string> | undefined;
  return plain.replace(QUOTED, (quoted) => {
    settings ??= new Set(textsIn(job).flatMap((text) => [JSON.stringify(text), `\`${text}\``]));
    return settings.has(quoted) || NOMADS_WORD.test(quoted) ? quoted : `"${MASK}"`;
  });
}
