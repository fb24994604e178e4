"""A folder of processes, modules and resources, as `spider apply` reads it and `spider export` writes it."""
