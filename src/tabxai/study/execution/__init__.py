"""Doing the work, in threads or on a cluster, and keeping each finished piece."""
