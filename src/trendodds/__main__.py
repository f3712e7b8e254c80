"""Entry point of `python -m trendodds`."""

from trendodds.cli import main

if __name__ == "__main__":
    main()
