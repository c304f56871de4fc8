"""The one loop of rounds, with validation, early stopping and progress."""
