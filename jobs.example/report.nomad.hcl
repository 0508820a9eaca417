variable "database_url" {
  type = string
}

job "report" {
  type = "batch"

  periodic {
    crons            = ["30 2 * * *"]
    prohibit_overlap = true
  }

  group "report" {
    task "report" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo \"adding up the day's orders in $DATABASE_URL\""]
      }

      env {
        DATABASE_URL = var.database_url
      }

      resources {
        cpu    = 20
        memory = 32
      }
    }
  }
}
