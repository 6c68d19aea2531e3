"""`python -m boltzfield`."""

from boltzfield.cli import main

raise SystemExit(main())
