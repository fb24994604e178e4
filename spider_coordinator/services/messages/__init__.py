"""Messages, and the nodes that wait for them."""
