"""Withholding what describes so few patients that it could point at one of them."""
