"""The folder that the alias puts on ``PYTHONPATH``, so that child processes have it too."""
