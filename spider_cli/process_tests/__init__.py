"""Process tests: the cases of `*.test.yaml` files, played on the coordinator's own services with a clock that jumps."""
