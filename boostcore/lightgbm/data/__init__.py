"""LightGBM's Dataset, and the ways in which it reads tables, fields and files."""
