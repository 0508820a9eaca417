import { randomBytes } from 'node:crypto';

const word = () => randomBytes(10).toString('hex');
/** Its signs make every way of escaping it differ from the plain text. */
const awkward = () => `Q${word()}/+=&z${word()}`;

/** New for each campaign. None may ever leave Drover, and nor may the Nomad tokens or the age key. */
export const PLANTED = {
  "the reader's password": awkward(),
  'the value of an encrypted Variable': awkward(),
  'the value of a plain Variable': awkward(),
  'a job variable from outside Git': awkward(),
  'a value that was put in by hand': awkward(),
  'the forge token': `token-${word()}`,
  'the Git token': word(),
  'the API token': word(),
  "the webhook's secret": word(),
  "the path of the chat's URL": word(),
};
