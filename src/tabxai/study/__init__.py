"""From settings to fitted models and their explanations.

`config` says what to do, `plan` names the pieces of work, `validation` fits and tests procedures, and
`execution` takes a study through its steps.
"""
