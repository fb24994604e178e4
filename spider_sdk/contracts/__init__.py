"""What worker, agent and coordinator agree on. It may change with any release, so modules do not import it."""
