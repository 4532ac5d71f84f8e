"""Photo and video discovery, decoding, metadata, hashing and annotation."""
