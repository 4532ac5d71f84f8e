"""One repository class for each stored entity. `RunStore` opens them on a shared connection."""
