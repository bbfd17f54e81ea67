"""One module per command, named after it.

Its docstring is the help, `add_arguments` declares its options, and `run` returns the exit status.
"""
