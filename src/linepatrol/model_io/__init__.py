"""Model cards, weight files and their checksums."""
