"""What a study found: typed rows, tables, checks and verdicts, and the folder that stores them.

Every judgement is made here. The report and the terminal only put it into words.
"""
