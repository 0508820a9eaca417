import type { NomadClient } from '../nomad/client.js';
import { isNomadError, saysAclsAreOff } from '../nomad/errors.js';

/** Agents can be restarted with other settings under a running operator. */
const TRUSTED_FOR = 300_000;

interface Agent {
  readonly config: { readonly Region: string; readonly Server?: { Enabled?: boolean; AuthoritativeRegion?: string } };
}

/** Whether the cluster has ACLs, and which region then has the last word on what all regions share. */
export class Authority {
  private readonly answers = new Map<string, Promise<unknown>>();

  constructor(private readonly nomad: NomadClient) {}

  hasAcls(): Promise<boolean> {
    return this.remembered('acls', async () => {
      try {
        await this.nomad.send({ path: '/v1/acl/policies', query: { prefix: '-' }, doing: 'ask whether ACLs are on' });
      } catch (error) {
        if (!isNomadError(error, 'forbidden', 'refused')) throw error;
        return !saysAclsAreOff(error);
      }
      return true;
    });
  }

  /** Null if the token may not ask the agent, or that is a client, which does not know. */
  of(region: string): Promise<string | null> {
    const own = this.nomad.configuredRegions.includes(region) ? region : undefined;
    return this.remembered(`region ${own}`, async () => {
      try {
        const { config } = await this.nomad.json<Agent>({
          path: '/v1/agent/self',
          region: own,
          doing: 'ask the agent',
          admin: true,
        });
        return config.Server?.AuthoritativeRegion || (config.Server?.Enabled ? config.Region : null);
      } catch (error) {
        if (isNomadError(error, 'forbidden')) return null;
        throw error;
      }
    });
  }

  private remembered<T>(question: string, ask: () => Promise<T>): Promise<T> {
    const known = this.answers.get(question) as Promise<T> | undefined;
    if (known) return known;
    const [answer, forget] = [ask(), (): boolean => this.answers.delete(question)];
    this.answers.set(question, answer);
    answer.then(() => setTimeout(forget, TRUSTED_FOR).unref(), forget);
    return answer;
  }
}
