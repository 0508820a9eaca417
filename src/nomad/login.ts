/** Before 2.0.4, Nomad's plan endpoint refuses a workload identity, so a JWT is exchanged for an ordinary token that expires. */
import type { RawReply } from './reply.js';
import { errorFromReply, isNomadError, NomadError } from './errors.js';

const RETRY_AFTER = 5000;
/** For an auth method whose tokens have no end. */
const LIFETIME = 3_600_000;

interface Session {
  readonly secret: string;
  /** Milliseconds since the login. The two times below are ages. */
  readonly age: () => number;
  readonly expiresAt: number;
  renewAt: number;
  /** The last time that Nomad was asked whether it knows the token. */
  checked?: { readonly at: number; readonly isGone: Promise<boolean> };
}

/** The task API answers 401 where the agent answers 403. */
export function isRefusal({ status }: RawReply): boolean {
  return status === 401 || status === 403;
}

export class Login {
  private session: Session | undefined;
  private pending: Promise<Session> | undefined;

  constructor(
    private readonly method: string,
    private readonly jwt: () => string | undefined,
    private readonly calls: {
      /** Posts to `/v1/acl/login`. The task API wants the JWT as the token of that call too. */
      post(body: string): Promise<RawReply>;
      self(token: string): Promise<RawReply>;
    },
  ) {}

  /** Renews in the background from a third of the token's life on, and waits only once it has run out. */
  async token(): Promise<string> {
    const { session } = this;
    if (!session || session.age() >= session.expiresAt) return (await this.renew()).secret;
    if (session.age() >= session.renewAt) {
      session.renewAt = session.age() + RETRY_AFTER;
      this.renew().catch(() => undefined);
    }
    return session.secret;
  }

  /** After a refusal: whether Nomad has lost `secret`, as it does when a snapshot is restored. `token` then logs in again. */
  async isGone(secret: string): Promise<boolean> {
    const { session } = this;
    if (session?.secret !== secret) return true;
    if (!session.checked || session.age() - session.checked.at >= RETRY_AFTER) {
      const isGone = this.calls.self(secret).then(
        (reply) => isRefusal(reply) || reply.status === 404,
        () => false,
      );
      session.checked = { at: session.age(), isGone };
    }
    const isGone = await session.checked.isGone;
    if (isGone && this.session === session) this.session = undefined;
    return isGone;
  }

  private renew(): Promise<Session> {
    const forget = (): void => void (this.pending = undefined);
    if (!this.pending) {
      this.pending = this.logIn();
      // Each try has the server fetch its keys, so a refusal stands for a while.
      this.pending.then(forget, (error: unknown) =>
        isNomadError(error, 'forbidden') ? setTimeout(forget, RETRY_AFTER).unref() : forget(),
      );
    }
    return this.pending;
  }

  private async logIn(): Promise<Session> {
    const [date, uptime] = [Date.now(), performance.now()];
    // The first clock can be set back, and the second stands still while the machine sleeps.
    const age = (): number => Math.max(Date.now() - date, performance.now() - uptime);
    const { status, text } = await this.calls.post(
      JSON.stringify({ AuthMethodName: this.method, LoginToken: this.jwt() }),
    );
    if (status !== 200) {
      const error = errorFromReply(status, text, { doing: `log in with the auth method "${this.method}"` });
      const hint =
        'Check --auth-method, its binding rule, and that NOMAD_TOKEN or the workload identity is a JWT that it trusts.';
      throw error.kind === 'transient' ? error : new NomadError('forbidden', error.message, error.detail, hint);
    }
    const token = JSON.parse(text) as { SecretID: string; CreateTime: string; ExpirationTime: string | null };
    const life = Date.parse(token.ExpirationTime ?? '') - Date.parse(token.CreateTime) || LIFETIME;
    return (this.session = { secret: token.SecretID, age, renewAt: life / 3, expiresAt: life });
  }
}
