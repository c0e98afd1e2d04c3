"""Run folders and selection folders: writing them safely, and opening every format version."""
