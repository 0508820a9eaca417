# For `drover run`, `drover sync` and the incident commands.
# `drover doctor` prints this policy for one folder, with its namespaces, volumes and CSI plugins filled in.

# One block for each namespace that has jobs. Nomad uses a namespace's own block in place of the "*" block.
namespace "default" {
  capabilities = [
    "list-jobs",
    "read-job",
    "submit-job",
    "read-logs", # Optional: tasks' output, in the terminal and on the dashboard.
  ]

  # Only in the ledger's namespace. "read" includes "list".
  variables {
    path "drover/*" {
      capabilities = [
        "read",
        "write",
        "destroy",
      ]
    }
  }
}

# Optional: the event stream, in place of polling. It lets the token read every job in the cluster.
namespace "*" {
  capabilities = ["read-job"]
}

# Optional: telling a region that is down from a misspelt one.
node {
  policy = "read"
}
