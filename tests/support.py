import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("TABXAI_SHARED", ROOT.parent / "shared"))
