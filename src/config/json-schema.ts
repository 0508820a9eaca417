import * as z from 'zod';
import { projectSchema } from './schema.js';

/** The text of `drover.schema.json`. Draft 7 is the newest that TOML editors all read. */
export function jsonSchemaText(): string {
  const schema = z.toJSONSchema(projectSchema, { io: 'input', target: 'draft-7' });
  const about = { title: 'drover.toml', description: 'What Drover deploys to Nomad, and how.' };
  return `${JSON.stringify({ $schema: schema.$schema, ...about, ...schema }, null, 2)}\n`;
}
