"""From settings to fitted models and their explanations.

`config` says what to do, `plan` names the pieces of work, and `execution` computes and keeps them.
"""
