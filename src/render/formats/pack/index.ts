import type { Format } from '../../format.js';
import { namesInActions } from '../levant/actions.js';

/** A job template of a Nomad Pack. No file is found to be one: only an entry with `pack` leads to it. */
export const pack: Format = {
  recognises: () => false,
  holdsJob: () => false,
  mentions: namesInActions,
  open: (source) => ({ draft: async (region) => (await import('./draft.js')).draftPackJob(source, region) }),
};
