"""Shapley values: TreeSHAP, KernelSHAP, and the choice between them."""
