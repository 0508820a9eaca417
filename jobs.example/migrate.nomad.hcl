variable "database_url" {
  type = string
}

variable "schema" {
  description = "Raise it to run the migration again."
  type        = number
  default     = 7
}

job "migrate" {
  type = "batch"

  group "migrate" {
    restart {
      attempts = 0
    }

    reschedule {
      attempts = 0
    }

    task "migrate" {
      driver = "raw_exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "echo \"migrating $DATABASE_URL to schema $SCHEMA\"; sleep 1"]
      }

      env {
        DATABASE_URL = var.database_url
        SCHEMA       = var.schema
      }

      resources {
        cpu    = 20
        memory = 32
      }
    }
  }
}
