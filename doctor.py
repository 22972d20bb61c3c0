"""`videoanydoor doctor` for a pack that is not installed as a package: run this file with ComfyUI's Python."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # The portable build's Python leaves both the current folder and the script's own off the path.
    sys.path.insert(0, str(Path(__file__).absolute().parent))
    from videoanydoor_core.cli import main

    raise SystemExit(main(["doctor", *sys.argv[1:]]))
