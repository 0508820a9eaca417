/** One cluster as the judge of who a person is and what they may do, and as the keeper of the dashboard's sessions. */
import type { Cluster } from './cluster.js';
import { newSessions, readSessions, type Sessions, updateSessions, withEnded } from '../ledger/sessions.js';
import { DroverError } from '../model/errors.js';
import { completeOidc, type OidcFlow, oidcUrl } from '../nomad/oidc.js';
import { type Capability, hasCapability, type Holder, holderOf, type Place } from '../nomad/rights.js';

/** Another replica honours a sign-out within this. */
const REREAD_AFTER = 2000;

export class Identities {
  /** As last read or written. Null if there is no such record, and undefined before it has been read. */
  sessions: Sessions | null | undefined;
  private reading: { readonly at: number; readonly done: Promise<void> } | undefined;

  /** A `dryRun` writes nothing, so its sessions are this process's alone. */
  constructor(
    private readonly cluster: Cluster,
    readonly options: {
      readonly name: string | undefined;
      readonly oidcMethod: string | undefined;
      readonly dryRun: boolean;
    },
  ) {}

  async requireAcls(): Promise<void> {
    if (await this.cluster.authority.hasAcls()) return;
    throw new DroverError(
      "--sign-in nomad needs Nomad's ACLs, and they are off, so anyone could sign in",
      'Turn them on, or leave the flag out and set DROVER_API_TOKEN.',
    );
  }

  async holderOf(token: string): Promise<Holder | null> {
    return holderOf(this.cluster.nomad, token, await this.cluster.defaultRegion());
  }

  has(token: string, place: Place, capability: Capability): Promise<boolean> {
    return hasCapability(this.cluster.nomad, token, place, capability);
  }

  oidcUrl(flow: OidcFlow): Promise<URL> {
    return oidcUrl(this.cluster.nomad, flow);
  }

  completeOidc(flow: OidcFlow, answer: { state: string; code: string }): Promise<string> {
    return completeOidc(this.cluster.nomad, flow, answer);
  }

  /** Brings `sessions` up to date, unless it was read just now. `force` reads it even then. */
  refresh({ force = false } = {}): Promise<void> {
    if (this.options.dryRun) return Promise.resolve();
    if (this.reading && !force && performance.now() - this.reading.at < REREAD_AFTER) return this.reading.done;
    const read = async (): Promise<void> => {
      this.sessions = await readSessions(this.cluster.ledger(await this.cluster.defaultRegion()));
    };
    return (this.reading = { at: performance.now(), done: read() }).done;
  }

  open(): Promise<Sessions> {
    return this.change((sessions) => sessions);
  }

  async end(session: { id: string; until: number }): Promise<void> {
    await this.change((sessions) => withEnded(sessions, session, Date.now()));
  }

  private async change(change: (sessions: Sessions) => Sessions): Promise<Sessions> {
    if (this.options.dryRun) return (this.sessions = change(this.sessions ?? newSessions()));
    return (this.sessions = await updateSessions(this.cluster.ledger(await this.cluster.defaultRegion()), change));
  }
}
