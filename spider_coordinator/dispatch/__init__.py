"""Which waiting attempt goes to which agent, and the connections of the agents."""
