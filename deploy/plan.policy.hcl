# For `drover plan` and `drover drift`. It can change nothing.
# Nomad before 1.11.2 has no "plan-job". There, planning takes "submit-job", which can also deploy.

# One block for each namespace that has jobs.
namespace "default" {
  capabilities = [
    "list-jobs",
    "read-job",
    "parse-job",
    "plan-job",
  ]

  # Only in the ledger's namespace. "read" includes "list".
  variables {
    path "drover/*" {
      capabilities = [
        "read",
      ]
    }
  }
}
