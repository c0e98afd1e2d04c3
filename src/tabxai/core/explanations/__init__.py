"""The kinds of explanation. Each is a batch of arrays that describes itself."""
