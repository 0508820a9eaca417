/** Nomad's half of an OIDC sign-in. Neither call needs a token, except through the task API, so both have Drover's. */
import type { NomadClient } from './client.js';

export interface OidcFlow {
  readonly method: string;
  readonly redirectUri: string;
  readonly nonce: string;
}

/** The provider's page to send the person to. */
export async function oidcUrl(nomad: NomadClient, flow: OidcFlow): Promise<URL> {
  return new URL((await post<{ AuthURL: string }>(nomad, 'auth-url', flow, {})).AuthURL);
}

/** The person's new token. Nomad 1.6 takes any `state`, so the caller must have checked it. */
export async function completeOidc(
  nomad: NomadClient,
  flow: OidcFlow,
  { state, code }: { state: string; code: string },
): Promise<string> {
  return (await post<{ SecretID: string }>(nomad, 'complete-auth', flow, { State: state, Code: code })).SecretID;
}

function post<T>(nomad: NomadClient, step: string, { method, redirectUri, nonce }: OidcFlow, more: object): Promise<T> {
  const body = { AuthMethodName: method, RedirectURI: redirectUri, ClientNonce: nonce, ...more };
  return nomad.json<T>({
    path: `/v1/acl/oidc/${step}`,
    method: 'POST',
    body,
    doing: 'sign in',
    retryFor: 0,
  });
}
