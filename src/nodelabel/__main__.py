import sys

from nodelabel.cli import main

sys.exit(main())
