"""The suites of ``python -m bench``: their catalogue, and what only one suite needs."""
