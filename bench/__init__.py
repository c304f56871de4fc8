"""Race boostcore against the installed peers. See ``python -m bench --help``.

The whole ``fit`` is timed, from the user's array or frame, binning included. Every contender has
the same threads, rounds, depth, rate and bins, and they take turns. The ratio is against the
fastest peer, and counts only when our held-out loss is within the margin of the reference's.
"""
