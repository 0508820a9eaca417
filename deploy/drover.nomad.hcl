# The operator: two replicas, of which one leads. It keeps nothing on disk that it cannot fetch again.
# README.md has the steps that come before `nomad job run`.

variable "repo" {
  description = "The Git repository of jobs"
  type        = string
}

variable "path" {
  description = "The folder of jobs in it"
  type        = string
  default     = "."
}

variable "image" {
  description = "An image built from the Dockerfile. Without one, the job runs var.command under raw_exec"
  type        = string
  default     = ""
}

variable "command" {
  description = "raw_exec: where drover is installed on the nodes, which also need node and git"
  type        = string
  default     = "/usr/local/bin/drover"
}

variable "user" {
  description = "raw_exec: who runs it. Other tasks of this user can read its secrets, so give it one of its own"
  type        = string
  default     = "drover"
}

variable "auth_method" {
  description = "Exchanges the workload identity for a token. If empty, put NOMAD_TOKEN or NOMAD_ADDR in the Variable"
  type        = string
  default     = "drover"
}

variable "distinct_hosts" {
  description = "Keep the replicas on different nodes. Turn it off on a cluster of one"
  type        = bool
  default     = true
}

locals {
  docker = var.image != ""
  login  = var.auth_method != ""
}

job "drover" {
  # A namespace that its own policy cannot deploy to, so that a commit cannot replace the operator's job.
  namespace = "drover"

  update {
    max_parallel = 1
    auto_revert  = true
  }

  group "operator" {
    count = 2

    dynamic "constraint" {
      for_each = var.distinct_hosts ? [1] : []
      content {
        operator = "distinct_hosts"
        value    = "true"
      }
    }

    network {
      port "http" {}
    }

    service {
      name     = "drover"
      provider = "nomad"
      port     = "http"

      check {
        name     = "alive"
        type     = "http"
        path     = "/healthz"
        interval = "5s"
        timeout  = "3s"

        check_restart {
          limit = 6
          grace = "30s"
        }
      }

      # Holds back an upgrade that cannot do its work. It restarts nothing, since a restart would not bring Git back.
      check {
        name     = "ready"
        type     = "http"
        path     = "/readyz"
        interval = "5s"
        timeout  = "3s"
      }
    }

    task "drover" {
      driver = local.docker ? "docker" : "raw_exec"
      user   = local.docker ? "" : var.user

      dynamic "config" {
        for_each = local.docker ? [] : [1]
        content {
          command = var.command
          args    = ["run"]
        }
      }

      dynamic "config" {
        for_each = local.docker ? [1] : []
        content {
          image = var.image
          args  = ["run"]
          ports = ["http"]
        }
      }

      identity {
        file = local.login
      }

      env {
        NOMAD_ADDR       = "unix://${NOMAD_SECRETS_DIR}/api.sock"
        NOMAD_TOKEN_FILE = local.login ? "${NOMAD_SECRETS_DIR}/acl_token" : ""
        NODE_OPTIONS     = local.login ? "--import=${NOMAD_TASK_DIR}/login.mjs" : ""
        HOME             = "${NOMAD_TASK_DIR}"
        DROVER_CACHE_DIR = "${NOMAD_TASK_DIR}/clones"
        DROVER_LISTEN    = local.docker ? "0.0.0.0:${NOMAD_PORT_http}" : "${NOMAD_ADDR_http}"
        DROVER_REPO      = var.repo
        DROVER_PATH      = var.path
      }

      # Each item of the Nomad Variable becomes an environment variable: the secrets, and any other DROVER_* setting.
      template {
        destination = "secrets/drover.env"
        env         = true
        splay       = "30s"
        data        = <<-EOT
          {{ with nomadVar "nomad/jobs/drover" }}{{ range .Tuples }}
          {{ .K }}={{ .V | toJSON }}
          {{ end }}{{ end }}
        EOT
      }

      # Nomad's plan endpoint refuses a workload identity, so this logs in with it, and keeps a fresh token in a file.
      template {
        destination = "local/login.mjs"
        data        = <<-EOT
          import { once } from 'node:events';
          import { readFileSync, renameSync, writeFileSync } from 'node:fs';
          import { request } from 'node:http';
          import { text } from 'node:stream/consumers';

          const { NOMAD_SECRETS_DIR: secrets, NOMAD_TOKEN_FILE: file } = process.env;

          async function login() {
            const identity = readFileSync(secrets + '/nomad_token', 'utf8').trim();
            const call = request({
              socketPath: secrets + '/api.sock',
              method: 'POST',
              path: '/v1/acl/login',
              headers: { 'x-nomad-token': identity },
              signal: AbortSignal.timeout(15000),
            });
            call.end(JSON.stringify({ AuthMethodName: ${jsonencode(var.auth_method)}, LoginToken: identity }));
            const [reply] = await once(call, 'response');
            const body = await text(reply);
            if (reply.statusCode !== 200) throw new Error(body);
            const { SecretID, CreateTime, ExpirationTime } = JSON.parse(body);
            writeFileSync(file + '.new', SecretID, { mode: 0o600 });
            renameSync(file + '.new', file);
            setTimeout(keepTrying, (Date.parse(ExpirationTime) - Date.parse(CreateTime)) / 3).unref();
          }

          async function keepTrying() {
            await login().catch(async ({ message }) => {
              const msg = 'cannot log in to Nomad; check the auth method and its binding rule: ' + message;
              console.error(JSON.stringify({ level: 'error', time: new Date(), msg }));
              await new Promise((resolve) => setTimeout(resolve, 5000));
              await keepTrying();
            });
          }

          await keepTrying();
        EOT
      }

      # On SIGTERM the leader hands over and exits within 5 s. Its successor follows the rollouts that are under way.
      kill_signal  = "SIGTERM"
      kill_timeout = "15s"

      resources {
        cpu    = 200
        memory = 512
      }
    }
  }
}
