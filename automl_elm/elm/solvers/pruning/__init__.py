"""Hidden layers whose nodes are chosen by the labels: cut down from a pool, or added one by one."""
