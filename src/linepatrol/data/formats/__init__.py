"""One module per label format. Readers parse files into annotations and do not validate them."""
