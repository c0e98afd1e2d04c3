"""A stored model as one page that a colleague can open and type a patient into."""
