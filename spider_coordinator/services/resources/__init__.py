"""Connections, collections, counters and queues: what an organization keeps per environment, outside its runs."""
