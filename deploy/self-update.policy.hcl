# Beside operator.policy.hcl, for an operator that deploys its own job.
# Whoever can commit a job to this namespace can replace the operator, and read its secrets.
namespace "drover" {
  capabilities = [
    "list-jobs",
    "read-job",
    "submit-job",
  ]
}
