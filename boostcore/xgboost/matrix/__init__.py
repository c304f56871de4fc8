"""`DMatrix`: its table, its other values, and the files and iterators that it reads."""
