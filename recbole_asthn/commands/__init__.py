"""One module per command, each with `add_arguments` and `run`. Heavy imports go inside `run`, to keep --help fast."""
