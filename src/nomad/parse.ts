import type { Job } from '../model/job.js';
import { type Diagnostic, type JobParser, ParseError } from '../model/parse.js';
import type { NomadClient } from './client.js';
import { isNomadError } from './errors.js';

const REFUSAL = /^(Failed to parse job: |Job spec is empty)/;
const NOWHERE = Number.MAX_SAFE_INTEGER;
const PLACE = /^(?:input\.hcl:(\d+),(\d+)-[\d,]+|<nil>): /;

export function createParser(nomad: NomadClient): JobParser {
  return async ({ hcl, variables, namespace, region }) => {
    try {
      return await nomad.json<Job>({
        doing: 'parse a job',
        needs: 'parse-job',
        method: 'POST',
        path: '/v1/jobs/parse',
        // Any agent parses. The region matters only where it has an address or a token of its own.
        region: nomad.configuredRegions.find((name) => name === region),
        namespace,
        body: { JobHCL: hcl, Variables: variables, Canonicalize: false },
      });
    } catch (error) {
      if (isNomadError(error) && REFUSAL.test(error.detail)) throw new ParseError(diagnosticsIn(error.detail));
      throw error;
    }
  };
}

/** In the order of the text, since Nomad's own order changes from call to call. */
function diagnosticsIn(reply: string): Diagnostic[] {
  const all = reply
    .replace(/^Failed to parse job: /, '')
    .replace(/^unable to parse var content: /, '')
    .split(/\n(?=input\.hcl:\d|<nil>: )/)
    .map(readDiagnostic);
  // An expression that failed is reported a second time as having no value.
  const causes = all.filter(({ message }) => !message.endsWith('value must be known'));
  return (causes.length > 0 ? causes : all).sort(
    (a, b) =>
      (a.line ?? NOWHERE) - (b.line ?? NOWHERE) ||
      (a.column ?? 0) - (b.column ?? 0) ||
      a.message.localeCompare(b.message),
  );
}

function readDiagnostic(text: string): Diagnostic {
  const [place = '', line, column] = PLACE.exec(text) ?? [];
  const message = text
    .slice(place.length)
    .replace(/ \(at input\.hcl:[\d,-]+\)| at input\.hcl:[\d,-]+/g, '')
    .split('\n')
    .map((part) => part.trim())
    .filter(Boolean)
    .join(' ')
    .replace('; ', ': ');
  return {
    line: line ? Number(line) : null,
    column: column ? Number(column) : null,
    message,
    unsetVariable: /^Unset variable "([^"]+)"/.exec(message)?.[1],
  };
}
