node_pool "shop-batch" {
  description = "Nodes for the shop's batch work"
}
