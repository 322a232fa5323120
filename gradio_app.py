"""``python gradio_app.py`` is ``mmreview demo``, with the same options."""

import sys

from mmreview.cli import main

if __name__ == "__main__":
    sys.exit(main(["demo", *sys.argv[1:]]))
