/** Encrypts a Variable's items with the `sops` program. They reach it on its stdin, and go nowhere else. */
import PQueue from 'p-queue';
import type { Environment } from '../../model/environment.js';
import { DroverError } from '../../model/errors.js';
import type { Items } from '../../model/resource.js';
import { dotenvValue } from '../../render/resources/variable.js';
import { runSops } from '../run-sops.js';
import type { Form } from './resource-text.js';

export class Encrypter {
  private readonly runs = new PQueue({ concurrency: 4 });

  private constructor(
    private readonly env: Environment,
    private readonly recipients: readonly string[],
  ) {}

  /** Throws unless `sops` can encrypt to them all. None is quoted, since it may be a private key given by mistake. */
  static async to(recipients: readonly string[], env: Environment): Promise<Encrypter> {
    const hint = 'Give the public half of an age key, which "age-keygen -y FILE" prints.';
    if (!recipients.every((one) => /^age1[\da-z]+$/.test(one)))
      throw new DroverError('--age-recipient is not an age recipient, age1…', hint);
    const encrypter = new Encrypter(env, recipients);
    if ((await encrypter.run('{"trial": "trial"}', 'json', 'json')) !== null) return encrypter;
    throw new DroverError('sops cannot encrypt to --age-recipient', `${hint} If that is one, upgrade sops.`);
  }

  /** Best first, and each made only when it is asked for. */
  async *formsOf(items: Items): AsyncGenerator<Form> {
    // YAML and JSON have the metadata under this name, and dotenv under names that start with "sops_".
    if (Object.hasOwn(items, 'sops')) {
      const lines = Object.entries(items).map(([name, value]) => `${name}=${value.replaceAll('\n', '\\n')}\n`);
      const text = Object.entries(items).every(fitsDotenv) ? await this.run(lines.join(''), 'dotenv', 'dotenv') : null;
      if (text !== null) yield { ending: 'sops.env', text };
      return;
    }
    for (const format of ['yaml', 'json']) {
      const text = await this.run(JSON.stringify(items), 'json', format);
      if (text !== null) yield { ending: `sops.${format}`, text };
    }
  }

  private run(input: string, from: string, to: string): Promise<string | null> {
    const types = ['--input-type', from, '--output-type', to, '--filename-override', 'variable'];
    // With no rule of its own, sops leaves in the clear each item whose name ends in "_unencrypted".
    const args = ['encrypt', '--age', this.recipients.join(), '--encrypted-regex', '^', ...types];
    return this.runs.add(() => runSops(this.env, args, input));
  }
}

/** Whether the item comes back from a dotenv file as it went in. */
function fitsDotenv([name, value]: [string, string]): boolean {
  return /^(?!sops_)[\w.-]+$/.test(name) && !/\\|\r/.test(value) && dotenvValue(value) === value;
}
