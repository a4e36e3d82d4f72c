"""`lanewise search`: find names in test suites."""
