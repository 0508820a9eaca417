// npm run schema: writes drover.schema.json again, after a change to src/config/schema.ts.
import { writeFileSync } from 'node:fs';
import { jsonSchemaText } from '../src/config/json-schema.ts';

writeFileSync(new URL('../drover.schema.json', import.meta.url), jsonSchemaText());
