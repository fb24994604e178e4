"""The worker: the only process in which a module's code runs."""
