"""Sets that are people's labels, which need not be on the same images or in separate files."""
