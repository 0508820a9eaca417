import * as z from 'zod';
import { projectSchema } from './schema.js';

/** What `checkOrigin` demands of a `[[jobs]]` entry. */
const ENTRY_RULES = {
  oneOf: [{ required: ['path'] }, { required: ['pack'] }],
  dependencies: { registry: ['pack', 'ref'], ref: ['registry'] },
};

/** The text of `drover.schema.json`. Draft 7 is the newest that TOML editors all read. */
export function jsonSchemaText(): string {
  const schema = z.toJSONSchema(projectSchema, {
    io: 'input',
    target: 'draft-7',
    override: ({ jsonSchema }) => void (jsonSchema.properties?.['pack'] && Object.assign(jsonSchema, ENTRY_RULES)),
  });
  const about = { title: 'drover.toml', description: 'What Drover deploys to Nomad, and how.' };
  return `${JSON.stringify({ $schema: schema.$schema, ...about, ...schema }, null, 2)}\n`;
}
