/** The holders of Nomad tokens. What Nomad has said of one is believed for a short while, and kept only in memory. */
import { hash } from 'node:crypto';
import PQueue from 'p-queue';
import { oneLine, truncate } from '../model/text.js';
import type { Capability, Holder, Identities, Place } from '../operator/facade.js';
import { Refusal } from './context.js';

/** A token that is revoked, or loses a policy, stops counting within this. */
const BELIEVED_FOR = 20_000;
/** Anything else is never sent to Nomad: it may be another secret, given by mistake. */
const NOMAD_TOKEN = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** Made-up tokens must not take Drover's own connections to Nomad. */
const [CHECKS_AT_ONCE, MOST_WAITING] = [4, 200];

export class Person {
  private readonly rights = new Map<string, Promise<boolean>>();
  readonly #token: string;

  constructor(
    token: string,
    readonly holder: Holder,
    private readonly identities: Identities,
  ) {
    this.#token = token;
  }

  get cluster(): string | undefined {
    return this.identities.options.name;
  }

  /** Nomad 1.6 gives every OIDC token one name, and anyone who makes tokens can choose one, hence the accessor. */
  get name(): string {
    const { name, accessor } = this.holder;
    return `${truncate(oneLine(name), 60)} [${accessor.slice(0, 8)}]`.trim();
  }

  has({ region, namespace }: Place, capability: Capability): Promise<boolean> {
    // A cluster-wide resource has no namespace. The token must still be known in its region.
    const [place, question] = [{ region, namespace: namespace || 'default' }, `${region} ${namespace} ${capability}`];
    const answer = this.rights.get(question) ?? this.identities.has(this.#token, place, capability);
    this.rights.set(question, answer);
    return answer;
  }
}

export class People {
  private readonly known = new Map<string, Promise<Person | null>>();
  private readonly checks = new PQueue({ concurrency: CHECKS_AT_ONCE });

  /** Null if that cluster does not know the token. Throws if it cannot say. */
  async find(token: string, identities: Identities): Promise<Person | null> {
    if (!NOMAD_TOKEN.test(token)) return null;
    const name = hash('sha256', `${identities.options.name} ${token}`);
    const person = await (this.known.get(name) ?? this.check(name, token, identities));
    return person && person.holder.expiresAt > Date.now() ? person : null;
  }

  private check(name: string, token: string, identities: Identities): Promise<Person | null> {
    if (this.checks.size > MOST_WAITING) throw new Refusal(503, 'Too many tokens are being checked. Try again.');
    const found = this.checks
      .add(() => identities.holderOf(token))
      .then((holder) => holder && new Person(token, holder, identities));
    const forget = (): unknown => this.known.get(name) === found && this.known.delete(name);
    const timer = setTimeout(forget, BELIEVED_FOR).unref();
    const forgetNow = (): void => void (forget(), clearTimeout(timer));
    this.known.set(name, found);
    found.then((person) => person ?? forgetNow(), forgetNow);
    return found;
  }
}
