import { DroverError } from '../../model/errors.js';
import { nearest } from '../../model/text.js';

export interface FlagSpec {
  /** What its value is called in the help. A flag without one is a switch. */
  readonly value?: string;
  readonly help: string;
}

export const FLAGS = {
  address: { value: 'URL', help: "Nomad's address (default: NOMAD_ADDR)" },
  'allow-stale': { help: 'allow stale reads; Drover never needs one, and asks the leader' },
  'canary-auto-promote': { value: 'SECONDS', help: 'promote the canaries once they have been healthy for this long' },
  'consul-address': { value: 'HOST:PORT', help: "Consul's address (default: CONSUL_HTTP_ADDR)" },
  count: { value: 'N', help: 'change each count by N' },
  'exit-on-failure': { help: 'fail at once, and register nothing, if the job does not fit the cluster' },
  force: { help: 'register the job even if nothing has changed' },
  'force-batch': { help: 'also run a periodic job now, and wait for that run' },
  'force-count': { help: "use the template's counts, not those of the running job" },
  'ignore-no-changes': { help: 'exit 0, not 1, if nothing has changed' },
  'log-format': { value: 'FORMAT', help: 'HUMAN (default) or JSON' },
  'log-level': { value: 'LEVEL', help: 'DEBUG, INFO (default), WARN, ERROR or FATAL' },
  meta: { value: 'KEY=VALUE', help: 'metadata for this run; may be repeated' },
  out: { value: 'FILE', help: 'write to FILE instead of stdout' },
  percent: { value: 'N', help: 'change each count by N percent of itself, to the nearest whole number' },
  'show-secrets': { help: "show values from -var, the environment and Consul, and a failed task's output" },
  'task-group': { value: 'NAME', help: 'scale only this group' },
  timeout: { value: 'DURATION', help: 'give up if there is no verdict by then (default: 1h)' },
  var: { value: 'KEY=VALUE', help: 'a variable, stronger than any file; may be repeated' },
  'var-file': { value: 'FILE', help: 'a variable file; may be repeated (default: levant.yaml, .yml, .json or .tf)' },
  vault: { help: 'hand VAULT_TOKEN to Nomad with the job' },
} as const satisfies Record<string, FlagSpec>;

export type FlagName = keyof typeof FLAGS;

/** A command line in the style of Go's flag package: `-name value`, `-name=value`, or either with two dashes. */
export class Flags {
  readonly operands: string[] = [];
  wantsHelp = false;
  private readonly given = new Map<FlagName, string[]>();

  constructor(args: readonly string[], known: readonly FlagName[]) {
    const rest = [...args];
    for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
      const [, word, inline] = /^--?([^=]+)(?:=(.*))?$/s.exec(arg) ?? [];
      if (arg === '--') this.operands.push(...rest.splice(0));
      else if (word === undefined) this.operands.push(arg);
      else if (word === 'h' || word === 'help') this.wantsHelp = true;
      else {
        const name = recognise(word, known);
        const value = 'value' in FLAGS[name] ? (inline ?? rest.shift()) : switchValue(name, inline);
        if (value === undefined) throw new DroverError(`-${name} needs a value`);
        this.given.set(name, [...this.all(name), value]);
      }
    }
  }

  all(name: FlagName): readonly string[] {
    return this.given.get(name) ?? [];
  }

  /** The last value given. An empty one counts as none, since that is what an unset shell variable leaves. */
  text(name: FlagName): string | undefined {
    return this.all(name).at(-1) || undefined;
  }

  isOn(name: FlagName): boolean {
    return /^[1t]/i.test(this.text(name) ?? '');
  }

  /** 0 if it is not given. */
  count(name: FlagName): number {
    const value = this.all(name).at(-1) ?? '0';
    if (!/^\d{1,9}$/.test(value)) throw new DroverError(`-${name} takes a whole number from 0 up, not "${value}"`);
    return Number(value);
  }

  pairs(name: FlagName): [key: string, value: string][] {
    return this.all(name).map((pair) => {
      const equals = pair.indexOf('=');
      // Not quoted in the message: it may be a secret that has lost its key.
      if (equals < 1) throw new DroverError(`a -${name} has no key`, `Write it as -${name} KEY=VALUE.`);
      return [pair.slice(0, equals), pair.slice(equals + 1)];
    });
  }
}

function switchValue(name: FlagName, value = 'true'): string {
  if (/^(1|t|true|0|f|false)$/i.test(value)) return value;
  throw new DroverError(`-${name} takes true or false, not "${value}"`);
}

function recognise(word: string, known: readonly FlagName[]): FlagName {
  const name = known.find((one) => one === word);
  if (name) return name;
  if (word === 'vault-token') {
    throw new DroverError('-vault-token would show the token in the process list', 'Set VAULT_TOKEN, and pass -vault.');
  }
  const near = nearest(word, known);
  throw new DroverError(`this command has no flag -${word}`, near ? `Did you mean -${near}?` : 'See -help.');
}
