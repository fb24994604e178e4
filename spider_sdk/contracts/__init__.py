"""What worker, agent and coordinator agree on. Private to Spider: modules do not import it."""
