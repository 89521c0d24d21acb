"""Where the command under test is, and what `suites/install` installed."""

import os
from pathlib import Path

SUITES = Path(__file__).resolve().parent.parent
ROOT = SUITES.parent
HOME = Path(os.environ.get("SUITES_HOME", ROOT / "target" / "suites"))
_TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
BINARY = Path(os.environ.get("TURBOMCP_OPENAPI", _TARGET / "debug" / "turbomcp-openapi")).resolve()
PACKAGES = HOME / "node_modules"
NODE = HOME / "programs" / "bin" / "node"
GITEA = HOME / "programs" / "bin" / "gitea"
