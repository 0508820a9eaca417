import { randomUUID } from 'node:crypto';
import type { ExecutionContext } from 'ava';
import { createWorld, once, sharedGitea, startNomad, type World } from '../support/index.ts';

export const aclNomad = once(() => startNomad({ acl: true }));

/** A world with ACLs, and the namespace of another team. */
export async function twoTeams(t: ExecutionContext) {
  const nomad = await aclNomad();
  const w = await createWorld(t, { nomad });
  const other = `pay-${randomUUID().slice(0, 8)}`;
  await w.eu.post('/v1/namespace', { Name: other });
  const rules = (...capabilities: string[]) =>
    `namespace "${w.namespace}" {\ncapabilities = ${JSON.stringify(capabilities)}\n}`;
  return { w, nomad, other, member: rules('read-job', 'read-logs', 'submit-job'), reader: rules('read-job') };
}

/** Makes Gitea the provider of an auth method of Nomad's, with one user whose organisation is bound to `policy`. */
export async function oidcUser(w: World, policy: string, callback: string) {
  const gitea = await sharedGitea();
  const [username, password] = [`ann-${randomUUID().slice(0, 8)}`, randomUUID()];
  const [team, method] = [`${username}-team`, `gitea-${username}`];
  await gitea.api('POST', '/admin/users', {
    username,
    password,
    email: `${username}@example.com`,
    must_change_password: false,
  });
  await gitea.api('POST', `/admin/users/${username}/orgs`, { username: team });
  const app = await gitea.api('POST', '/user/applications/oauth2', {
    name: method,
    redirect_uris: [callback],
    confidential_client: true,
  });
  await w.eu.post('/v1/acl/auth-method', {
    Name: method,
    Type: 'OIDC',
    TokenLocality: 'local',
    MaxTokenTTL: '1h',
    TokenNameFormat: '${value.user}',
    Config: {
      OIDCDiscoveryURL: gitea.url,
      OIDCClientID: app.client_id,
      OIDCClientSecret: app.client_secret,
      OIDCScopes: ['profile', 'groups'],
      AllowedRedirectURIs: [callback],
      ClaimMappings: { preferred_username: 'user' },
      ListClaimMappings: { groups: 'groups' },
    },
  });
  const rule = { AuthMethod: method, Selector: `"${team}" in list.groups`, BindType: 'policy', BindName: policy };
  await w.eu.post('/v1/acl/binding-rule', rule);
  return { username, password, method };
}
