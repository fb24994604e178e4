"""What people and agents ask for. Each service opens a unit of work, calls the engine and applies its effects."""
