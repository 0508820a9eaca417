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

      # Nomad's plan endpoint refuses a workload identity, so Drover logs in with it and gets a token.
      identity {
        file = var.auth_method != ""
      }

      env {
        NOMAD_ADDR         = "unix://${NOMAD_SECRETS_DIR}/api.sock"
        DROVER_AUTH_METHOD = var.auth_method
        HOME               = "${NOMAD_TASK_DIR}"
        DROVER_CACHE_DIR   = "${NOMAD_TASK_DIR}/clones"
        DROVER_LISTEN      = local.docker ? "0.0.0.0:${NOMAD_PORT_http}" : "${NOMAD_ADDR_http}"
        DROVER_REPO        = var.repo
        DROVER_PATH        = var.path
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
