"""The types and helpers that every layer shares: the schema, the task protocol, explanations, options and errors."""
