"""`python -m hwkit`."""

from hwkit.student.commands import main

if __name__ == "__main__":
    main()
