"""The HTML page that `Model.report` writes."""
