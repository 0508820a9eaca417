import { dirname, join } from 'node:path';
import test from 'ava';
import fc from 'fast-check';
import { exec, type Files, findProgram, good, periodic, sharedNomad } from '../support/index.ts';
import { bench, renderOnce, showing } from './setup.ts';

interface Case {
  files: Files;
  vars?: Record<string, string>;
  env?: Record<string, string>;
  varFile?: string;
}

const JOB = 'app/job.nomad.hcl';
const AWKWARD = 'a ${b} $${c} $$${d} %{ if } %%{e} "q" \\n \\ \t é 😀 \u0001\r\nEOF\n$';
const TYPED = `
variable "text" { type = string }
variable "count" { type = number }
variable "on" { type = bool }
variable "list" { type = list(string) }
variable "map" { type = map(number) }
variable "loose" {}
variable "by_default" { default = false }
variable "any" { default = null }
variables {
  short = "s"
  pair  = [1, 2]
}
`;
const ALL_TYPED =
  'jsonencode([var.text, var.count, var.on, var.list, var.map, var.loose, var.by_default, var.any, var.short, var.pair])';
const AS_TEXT = {
  text: '["not", "a list"] ${x}',
  count: '3.50',
  on: 'true',
  list: '["a", "b c"]',
  map: '{ a = 1, "b.c" = 2 * 3 }',
  loose: '[1]',
  by_default: 'true',
  any: '{\n  a = [true]\n} # note',
  short: '007',
  pair: '[3, 4]',
};

const CASES: Record<string, Case> = {
  'a service with several groups': {
    files: { [JOB]: good('j', { groups: [{ name: 'a' }, { name: 'b', count: 3 }] }) },
  },
  'a periodic job': { files: { [JOB]: periodic('j') } },
  'docker, services, templates and locals': {
    files: {
      [JOB]: `
locals {
  ports = { http = 8080, admin = 9090 }
}
job "label" {
  id          = "j"
  datacenters = ["dc1", "dc2"]
  constraint {
    attribute = "\${attr.kernel.name}"
    value     = "linux"
  }
  group "web" {
    network {
      dynamic "port" {
        for_each = local.ports
        labels   = [port.key]
        content { to = port.value }
      }
    }
    service {
      name = "web"
      tags = [for name, _ in local.ports : upper(name)]
      check {
        type     = "http"
        path     = "/health"
        interval = "10s"
        timeout  = "2s"
      }
    }
    task "web" {
      driver = "docker"
      config {
        image = "web:1"
        args  = ["--port", "\${NOMAD_PORT_http}"]
      }
      template {
        destination = "local/run.sh"
        data        = <<-EOF
          if [[ -f "$x" ]]; then echo {{ key "a" }} $\${HOME}; fi
            # file("not-a-call")
          %{ for name, port in local.ports ~}
          \${name}=\${port}
          %{ endfor ~}
        EOF
      }
    }
  }
}`,
    },
  },
  'typed variables from flags': { files: { [JOB]: showing('j', ALL_TYPED, TYPED) }, vars: AS_TEXT },
  'typed variables from the environment': {
    files: { [JOB]: showing('j', ALL_TYPED, TYPED) },
    env: Object.fromEntries(Object.entries(AS_TEXT).map(([name, value]) => [`NOMAD_VAR_${name}`, value])),
  },
  'a variable file with expressions and a heredoc': {
    files: { [JOB]: showing('j', ALL_TYPED, TYPED) },
    varFile: `text = <<-E\n  a $\${b}\n    c\n  E\ncount = 2 * 4 # eight\non = !true\nlist = [\n  "a", // one\n]\nmap = {\n  a = 1\n}\nloose = 12345678901234567890\nany = [for x in [1] : x + 1]\n`,
  },
  'included files with awkward content': {
    files: {
      [JOB]: showing(
        'j',
        'jsonencode([file("a.txt"), file("./bom.txt"), filebase64("../bin"), file("empty"), "<${file("a.txt")}>", sha256(file("a.txt"))])',
      ),
      'app/a.txt': AWKWARD,
      'app/bom.txt': '\ufeffmarked',
      'app/empty': '',
      bin: Buffer.from([0, 255, 254, 13, 10, 128]),
    },
  },
  'calls inside other calls and heredocs': {
    files: {
      [JOB]: showing(
        'j',
        '<<-E\n    ${trimspace(file("name"))} ${jsondecode(file("c.json")).port + 1} ${yamldecode(file("c.yaml")).a[1]}\n      ${file(trimspace(file("name")))}\n    E',
      ),
      'app/name': ' c.yaml\n',
      'app/c.json': '{"port": 80}',
      'app/c.yaml': 'a:\n  - x\n  - z\n',
    },
  },
  'computed paths in locals and dynamic blocks': {
    vars: { env: 'prod é' },
    files: {
      [JOB]: `
variable "env" {}
locals {
  settings = jsondecode(file("env/\${var.env}.json"))
  banner   = file(local.settings.banner)
  loud     = upper(local.banner)
}
locals {
  maybe    = try(file(local.settings.banner), "none")
  after    = [local.maybe, local.loud]
}
job "j" {
  meta { banner = jsonencode(local.after) }
  group "g" {
    task "t" {
      driver = "exec"
      dynamic "template" {
        for_each = fileset("sites", "**/*.{conf,inc}")
        content {
          data        = file(
            "sites/\${template.value}",
          )
          destination = "local/\${dirname(template.value)}/\${basename(template.value)}"
        }
      }
    }
  }
}`,
      'app/env/prod é.json': '{"banner": "banner.txt"}',
      'app/banner.txt': AWKWARD,
      'app/sites/a.conf': 'a',
      'app/sites/.hidden.conf': 'hidden',
      'app/sites/deep/er/b (1).inc': 'b',
      'app/sites/c.txt': 'c',
    },
  },
  'files that may be missing': {
    files: {
      [JOB]: showing(
        'j',
        `jsonencode([
          [for name in ["a", "b"] : try(file("\${name}.txt"), "none")],
          [for name in ["a", "b"] : can(file("\${name}.txt"))],
          [for name in ["a", "b"] : fileexists("\${name}.txt") ? file("\${name}.txt") : "none"],
          try(file("b.txt"), file("a.txt")),
          try(file(try(file(local.missing), "a.txt")), "none"),
          false ? file("b.txt") : "not read",
          local.first,
          fileset(".", "*.none"), fileset("../app", "[a-c].tx?"), fileset(".", "../*.md"),
          [for path in ["", "/", "a/", "a/b/../c", "/a"] : [basename(path), dirname(path)]],
        ])`,
        'locals {\n  missing = "b.txt"\n  first = try(file(local.missing), "none")\n}\n',
      ),
      'app/a.txt': 'found',
      'README.md': '',
    },
  },
  'a JSON job': {
    files: { [JOB]: JSON.stringify({ Job: { ID: 'j', Type: 'batch', TaskGroups: [{ Name: 'g', Count: 2 }] } }) },
  },
};

/** The CLI prints empty values where the API has null, and the other way round. */
function essence(job: object): unknown {
  const text = JSON.stringify({ ...job, Region: null, Namespace: null }, (_, value) => value ?? undefined);
  return { Dispatched: false, ...JSON.parse(text) };
}

for (const [name, { files, vars = {}, env = {}, varFile }] of Object.entries(CASES)) {
  test(`equals "nomad job run -output": ${name}`, async (t) => {
    const varFiles = varFile ? [{ path: 'values.hcl', bytes: Buffer.from(varFile) }] : [];
    const folder = await bench(t, { ...files, 'app/values.hcl': varFile ?? '' }, { vars, env, varFiles });
    const { job, text } = await (await folder.render()).job('j').load();

    const json = String(files[JOB]).startsWith('{');
    const flags = json
      ? ['-json']
      : ['-var-file=values.hcl', ...Object.entries(vars).map(([key, value]) => `-var=${key}=${value}`)];
    const { stdout } = await exec(await findProgram('nomad'), ['job', 'run', '-output', ...flags, 'job.nomad.hcl'], {
      cwd: dirname(join(folder.dir, JOB)),
      env: { ...(await sharedNomad()).env, ...env },
    });
    t.deepEqual(essence(job), essence(JSON.parse(stdout).Job));
    if (json) return;
    const alone = await folder.parse({ hcl: `${text}\n`, variables: '', namespace: 'default' });
    t.deepEqual(essence(alone), essence(job), 'the rendered text stands on its own');
  });
}

test('any text reaches the job as it is, from a file or a variable', async (t) => {
  const unit = fc.constantFrom('$', '%', '{', '}', '~', '"', '\\', '\n', '\r', 'n', 'u', ' ', '\0', '\u2028', '😀');
  const texts = fc.sample(fc.string({ unit, maxLength: 10 }), { seed: 1, numRuns: 600 });
  const files = Object.fromEntries(texts.map((text, index) => [`texts/${index}`, text]));
  const value = `jsonencode([[for n in range(${texts.length}) : file("texts/\${n}")], var.texts])`;
  const result = await renderOnce(
    t,
    { ...files, 'j.nomad': showing('j', value, 'variable "texts" {}\n') },
    { varFiles: [{ path: 'v.json', bytes: Buffer.from(JSON.stringify({ texts })) }] },
  );
  t.deepEqual(JSON.parse((await result.meta('j')).value), [texts, texts]);
});
