"""The parts that only Windows has. They cannot be imported on other systems."""
