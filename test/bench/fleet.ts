// A repository of varied jobs, the same on every run. Every count is zero, so Nomad stores them and starts nothing.
import { posix } from 'node:path';

export interface FleetJob {
  id: string;
  /** From the top of the repository. */
  file: string;
  /** The job with its included file filled in, which is what Nomad's parser takes. */
  whole: string;
  /** What `drover.toml` gives it. */
  vars: Record<string, string>;
}

export interface Fleet {
  jobs: FleetJob[];
  files: Record<string, string>;
}

const TEAMS = ['billing', 'search', 'identity', 'checkout', 'catalog', 'mail', 'media', 'risk', 'data', 'edge'];

export const VAR_FILE = 'vars/common.hcl';
export const COMMON_VARS = 'registry = "registry.example.com"\nlog_level = "info"\n';

const project = (name: string, teams: string[]) => `name = "${name}"
prune = true

[defaults]
var_files = ["${VAR_FILE}"]
${teams.map((team) => `\n[[jobs]]\npath = "${team}/**/*.nomad.hcl"\nvars = { team = "${team}" }\n`).join('')}`;

const VARIABLES = ['registry', 'log_level', 'team']
  .map((name) => `variable "${name}" {\n  type = string\n}\n`)
  .join('\n');

function task(name: string, n: number, extra = ''): string {
  const settings = Array.from(
    { length: 2 + (n % 9) },
    (_, at) => `        SETTING_${at} = "value-${(n * 31 + at) % 997}"`,
  );
  return `    task "${name}" {
      driver = "docker"

      config {
        image = "\${var.registry}/${name}:1.${n % 40}.${n % 7}"
        args  = ["--workers", "${1 + (n % 8)}"]
      }

      env {
        RELEASE   = "first"
        TEAM      = var.team
        LOG_LEVEL = var.log_level
${settings.join('\n')}
      }
${extra}
      resources {
        cpu    = ${100 + (n % 10) * 50}
        memory = ${128 * (1 + (n % 4))}
      }
    }`;
}

function template(data: string): string {
  return `\n      template {\n        data        = ${data}\n        destination = "local/app.conf"\n      }\n`;
}

function serviceGroup(id: string, n: number, tasks: string[]): string {
  return `  group "app" {
    count = 0

    network {
      port "http" {
        to = ${8000 + (n % 100)}
      }
    }

    service {
      name     = "${id}"
      provider = "nomad"
      port     = "http"
      tags     = ["team-\${var.team}", "tier-${n % 3}"]

      check {
        type     = "http"
        path     = "/health"
        interval = "10s"
        timeout  = "2s"
      }
    }

    update {
      max_parallel = ${1 + (n % 3)}
      auto_revert  = true
    }

${tasks.join('\n\n')}
  }`;
}

const plainGroup = (name: string, n: number) => `  group "${name}" {\n    count = 0\n\n${task(name, n)}\n  }`;

/** Of ten jobs, four are plain services, two include a file, two have more tasks, one is periodic and one parameterized. */
function body(id: string, n: number, included: string): string {
  switch (Math.floor(n / TEAMS.length) % 10) {
    case 1:
    case 6:
      return serviceGroup(id, n, [task('server', n, template(included))]);
    case 3:
    case 8: {
      const upstream = template(
        `<<-EOT\n          {{ range nomadService "${id}" }}server {{ .Address }};{{ end }}\n        EOT`,
      );
      return `${serviceGroup(id, n, [task('server', n), task('proxy', n + 1, upstream)])}\n\n${plainGroup('worker', n + 2)}`;
    }
    case 4:
      return `  type = "batch"\n\n  periodic {\n    crons = ["0 ${n % 60} 0 1 1 * 2099"]\n  }\n\n${plainGroup('report', n)}`;
    case 9:
      return `  type = "batch"\n\n  parameterized {\n    meta_required = ["input"]\n  }\n\n${plainGroup('convert', n)}`;
    default:
      return serviceGroup(id, n, [task('server', n)]);
  }
}

export function makeFleet(size: number): Fleet {
  const fleet: Fleet = { jobs: [], files: { 'drover.toml': project('bench', TEAMS), [VAR_FILE]: COMMON_VARS } };
  for (let n = 0; n < size; n++) {
    const team = TEAMS[n % TEAMS.length];
    const id = `${team}-${String(n).padStart(5, '0')}`;
    const file = `${team}/group-${Math.floor(n / 200)}/${id}.nomad.hcl`;
    const config = Array.from({ length: 10 + (n % 30) }, (_, line) => `option_${line} = ${n + line}\n`).join('');
    const text = (included: string) => `${VARIABLES}\njob "${id}" {\n${body(id, n, included)}\n}\n`;
    const whole = text(JSON.stringify(config));
    fleet.files[file] = text(`file("${id}.conf")`);
    if (fleet.files[file] !== whole) fleet.files[`${posix.dirname(file)}/${id}.conf`] = config;
    fleet.jobs.push({ id, file, whole, vars: { team } });
  }
  return fleet;
}

/** Every `among`th job from the `n`th on, as a repository with an owner of its own. */
export function shareOf(fleet: Fleet, n: number, among: number): Fleet {
  const jobs = fleet.jobs.filter((_, at) => at % among === n);
  const own = jobs
    .flatMap(({ file }) => [file, file.replace('.nomad.hcl', '.conf')])
    .filter((file) => file in fleet.files);
  const settings = project(`bench-${n}`, [...new Set(jobs.map(({ vars }) => vars.team))]);
  const files = Object.fromEntries(own.map((file) => [file, fleet.files[file]]));
  return { jobs, files: { ...files, 'drover.toml': settings, [VAR_FILE]: COMMON_VARS } };
}

/** The job's file with another release in it. */
export function released({ files }: Fleet, { file }: FleetJob, release: string): Record<string, string> {
  return { [file]: files[file].replace('"first"', JSON.stringify(release)) };
}

/** The variables of a job, as Nomad's parser takes them. */
export function variablesOf({ vars }: FleetJob): string {
  return (
    COMMON_VARS +
    Object.entries(vars)
      .map(([name, value]) => `${name} = "${value}"\n`)
      .join('')
  );
}
