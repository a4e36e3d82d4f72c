"""GCN's own combines on typed code, before and after the legalizer."""
