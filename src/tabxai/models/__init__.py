"""The learners, users' own models, and one converter per tree library."""
