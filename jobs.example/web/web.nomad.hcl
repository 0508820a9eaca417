variable "release" {
  type = string
}

variable "count" {
  type    = number
  default = 1
}

variable "database_url" {
  type = string
}

job "web" {
  group "web" {
    count = var.count

    update {
      health_check     = "task_states"
      min_healthy_time = "3s"
      auto_revert      = true

      # With no deadline, the first unhealthy allocation fails the rollout.
      progress_deadline = "0s"
    }

    restart {
      attempts = 0
      mode     = "fail"
    }

    task "server" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["local/serve.sh"]
      }

      template {
        data        = file("serve.sh")
        destination = "local/serve.sh"
      }

      template {
        data        = "{{ with nomadVar \"nomad/jobs/web\" }}CURRENCY={{ .currency }}{{ end }}"
        destination = "secrets/env"
        env         = true
      }

      env {
        RELEASE      = var.release
        DATABASE_URL = var.database_url
      }

      resources {
        cpu    = 20
        memory = 32
      }
    }
  }
}
