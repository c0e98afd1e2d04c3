"""Signs that the numbers of a run may mislead.

Each public function of the `of_*` modules is a check. Its name is its code, and it yields its findings.
"""
