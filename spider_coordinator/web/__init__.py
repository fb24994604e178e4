"""The HTTP API and the console. Each reads a request, calls a service and writes the answer."""
