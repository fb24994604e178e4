"""The rules of a run. A command and a run's state give changes and effects, with no SQL, clock or socket."""
