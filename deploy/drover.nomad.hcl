# The operator: two replicas by default, of which one leads. It keeps nothing on disk that it cannot fetch again.
# README.md has the steps that come before `nomad job run`.

variable "url" {
  description = "Where the nodes fetch Drover's executable. Without it or var.image, the job runs var.command"
  type        = string
  default     = ""
}

variable "sha256" {
  description = "That file's checksum, from SHA256SUMS. Required with var.url"
  type        = string
  default     = ""
}

variable "settings" {
  description = "The path of a settings file, for `drover run --config`. It becomes part of the job, so keep secrets out of it"
  type        = string
  default     = ""
}

variable "repo" {
  description = "The Git repository of jobs. Required without var.settings"
  type        = string
  default     = ""
}

variable "path" {
  description = "The folder of jobs in it"
  type        = string
  default     = ""
}

variable "nodes" {
  description = "For a stable address: the names of nodes that each run one replica, on var.port"
  type        = list(string)
  default     = []
}

variable "port" {
  description = "The port on var.nodes. Without them, Nomad chooses the nodes and the ports"
  type        = number
  default     = 4747
}

variable "tls" {
  description = "Serve HTTPS, with the items cert and key of the Variable nomad/jobs/drover/operator"
  type        = bool
  default     = false
}

variable "tags" {
  description = "Tags of the service, for a proxy that finds it in Nomad"
  type        = list(string)
  default     = []
}

variable "image" {
  description = "An image built from the Dockerfile. Without one, the job runs under raw_exec"
  type        = string
  default     = ""
}

variable "command" {
  description = "raw_exec without var.url: where drover is installed on the nodes"
  type        = string
  default     = "/usr/local/bin/drover"
}

variable "user" {
  description = "raw_exec: who runs it. Other tasks of this user can read its secrets, so give it one of its own"
  type        = string
  default     = "drover"
}

variable "uid" {
  description = "raw_exec: that user's number, from `id -u`. Required with var.tls, so that nobody else may read the key"
  type        = string
  default     = ""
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
  docker  = var.image != ""
  fetched = var.image == "" && var.url != ""
  pinned  = length(var.nodes) > 0
  args    = var.settings == "" ? ["run"] : ["run", "--config", "$${NOMAD_TASK_DIR}/operator.toml"]
}

job "drover" {
  # operator.policy.hcl cannot deploy here, so a commit can replace this job only with self-update.policy.hcl.
  namespace = "drover"

  update {
    max_parallel = 1
    auto_revert  = true

    # Go back as soon as one replica has failed. By default Nomad would keep trying the new version for 10 minutes.
    progress_deadline = "0s"
  }

  group "operator" {
    count = local.pinned ? length(var.nodes) : 2

    dynamic "constraint" {
      for_each = local.pinned ? [1] : []
      content {
        attribute = "${node.unique.name}"
        operator  = "set_contains_any"
        value     = join(",", var.nodes)
      }
    }

    dynamic "constraint" {
      for_each = var.distinct_hosts ? [1] : []
      content {
        operator = "distinct_hosts"
        value    = "true"
      }
    }

    network {
      port "http" {
        static = local.pinned ? var.port : 0
      }
    }

    service {
      name     = "drover"
      provider = "nomad"
      port     = "http"
      tags     = var.tags

      check {
        name     = "alive"
        type     = "http"
        path     = "/healthz"
        interval = "5s"
        timeout  = "3s"

        protocol        = var.tls ? "https" : "http"
        tls_skip_verify = var.tls

        check_restart {
          limit = 6
          grace = "30s"
        }
      }

      # Holds back an upgrade that cannot deploy every source. It restarts nothing, since a restart would not bring Git back.
      check {
        name     = "ready"
        type     = "http"
        path     = "/readyz?sources=all"
        interval = "5s"
        timeout  = "3s"

        protocol        = var.tls ? "https" : "http"
        tls_skip_verify = var.tls
      }
    }

    task "drover" {
      driver = local.docker ? "docker" : "raw_exec"
      user   = local.docker ? "" : var.user

      dynamic "artifact" {
        for_each = local.fetched ? [1] : []
        content {
          source      = var.url
          destination = "local/drover"
          mode        = "file"

          options {
            checksum = "sha256:${var.sha256}"
          }
        }
      }

      dynamic "config" {
        for_each = local.docker ? [] : [1]
        content {
          command = local.fetched ? "local/drover" : var.command
          args    = local.args
        }
      }

      dynamic "config" {
        for_each = local.docker ? [1] : []
        content {
          image = var.image
          args  = local.args
          ports = ["http"]
        }
      }

      # Nomad's plan endpoint refuses a workload identity, so Drover logs in with it and gets a token.
      # The task's default identity has no expiry, and a login refuses such a one once it is a few minutes old.
      dynamic "identity" {
        for_each = compact([var.auth_method])
        content {
          name        = "login"
          aud         = ["nomadproject.io"]
          ttl         = "1h"
          file        = true
          change_mode = "noop"
        }
      }

      env {
        NOMAD_ADDR         = "unix://${NOMAD_SECRETS_DIR}/api.sock"
        NOMAD_TOKEN_FILE   = var.auth_method != "" ? "${NOMAD_SECRETS_DIR}/nomad_login.jwt" : ""
        DROVER_AUTH_METHOD = var.auth_method
        HOME               = "${NOMAD_TASK_DIR}"
        DROVER_CACHE_DIR   = "${NOMAD_TASK_DIR}/clones"
        DROVER_LISTEN      = local.docker ? "0.0.0.0:${NOMAD_PORT_http}" : "${NOMAD_ADDR_http}"
        DROVER_PATH        = var.path
        DROVER_TLS_CERT    = var.tls ? "${NOMAD_SECRETS_DIR}/cert.pem" : ""
        DROVER_TLS_KEY     = var.tls ? "${NOMAD_SECRETS_DIR}/key.pem" : ""

        # "Invalid index" here means that the job needs var.repo or var.settings.
        DROVER_REPO = var.settings == "" ? compact([var.repo])[0] : var.repo
      }

      dynamic "template" {
        for_each = compact([var.settings])
        content {
          destination = "local/operator.toml"
          data        = file(template.value)

          # The file is copied as it is, also where it has "{{".
          left_delimiter  = "<no-template>"
          right_delimiter = "</no-template>"
        }
      }

      # The operator takes up a new certificate by itself.
      dynamic "template" {
        for_each = var.tls ? ["cert", "key"] : []
        content {
          destination = "secrets/${template.value}.pem"
          change_mode = "noop"
          perms       = "0600"
          data        = "{{ with nomadVar \"nomad/jobs/drover/operator\" }}{{ .${template.value} }}{{ end }}"

          # "Invalid index" here means that the job needs var.uid.
          uid = local.docker ? 1000 : compact([var.uid])[0]
        }
      }

      # Each item of the Nomad Variable becomes an environment variable: the secrets, and any other DROVER_* setting.
      template {
        destination = "secrets/drover.env"
        env         = true
        perms       = "0600"
        splay       = "30s"
        data        = <<-EOT
          {{ with nomadVar "nomad/jobs/drover" }}{{ range .Tuples }}
          {{ .K }}={{ .V | toJSON }}
          {{ end }}{{ end }}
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
