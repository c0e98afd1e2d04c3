"""The pieces of work: the splits, which explainer explains which model, and the key of each piece."""
