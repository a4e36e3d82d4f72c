"""Rules as data, and the builder that simplifies as it builds."""
