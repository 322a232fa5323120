"""``python -m mmreview``."""

import sys

from mmreview.cli import main

if __name__ == "__main__":
    sys.exit(main())
