"""What `tabxai simplify` prints: its summary, its report and its card."""
