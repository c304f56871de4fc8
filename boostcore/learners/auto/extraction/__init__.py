"""Which numbers a fit extracts from columns of dates and text, and the scores of their words."""
