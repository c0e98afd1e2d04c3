"""The report of `tabxai select`."""
