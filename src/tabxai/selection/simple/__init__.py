"""A small logistic model on the features that OFEE chooses, with its points score."""
