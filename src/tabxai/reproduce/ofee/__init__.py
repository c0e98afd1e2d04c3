"""The experiments of the OFEE paper."""
