"""`python -m ifpc` is the command."""

from _ifpc.native import main

if __name__ == "__main__":
    main()
