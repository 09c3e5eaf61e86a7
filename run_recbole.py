"""Train and test one model: the same as `recbole-asthn train`."""

import sys

from recbole_asthn.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
