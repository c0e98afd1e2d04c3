"""The models that tabxai trains: one module for each family, and what they share."""
