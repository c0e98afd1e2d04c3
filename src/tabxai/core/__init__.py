"""The shared words: schema, task, kinds of explanation, errors and random streams."""
