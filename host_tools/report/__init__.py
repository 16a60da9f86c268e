"""A study's statistics, as one page and one table."""
