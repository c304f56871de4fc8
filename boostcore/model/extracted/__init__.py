"""Numbers that a model extracts from a single column of dates or text."""
