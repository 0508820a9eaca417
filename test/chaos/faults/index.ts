import { BUTTONS } from './buttons.ts';
import { HANDS } from './hands.ts';
import { HOUSEKEEPING } from './housekeeping.ts';
import { GIT, REPLIES, REQUESTS, SERVICES } from './network.ts';
import { COLLECTION, NODES, SERVERS, TOKENS } from './nomad.ts';
import { CLOCKS, OPERATORS } from './operators.ts';
import type { Lane } from './scene.ts';
import { SYNCS } from './syncs.ts';

export const LANES: Record<string, Lane> = {
  operators: OPERATORS,
  clocks: CLOCKS,
  requests: REQUESTS,
  replies: REPLIES,
  services: SERVICES,
  git: GIT,
  servers: SERVERS,
  nodes: NODES,
  tokens: TOKENS,
  collection: COLLECTION,
  syncs: SYNCS,
  housekeeping: HOUSEKEEPING,
  hands: HANDS,
  buttons: BUTTONS,
};
