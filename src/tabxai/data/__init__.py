"""From files to a data set, its splits and its perturbations."""
