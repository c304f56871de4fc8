"""The members of a blend that are smooth functions of the columns, and a trend in time."""
